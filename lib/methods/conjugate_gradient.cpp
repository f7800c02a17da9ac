#include "methods/conjugate_gradient.hpp"

namespace residua {

Tensor conjugate_gradient(const std::function<Tensor(const Tensor&)>& apply, const Tensor& b,
                          int64_t steps) {
  Tensor z = at::zeros_like(b);
  Tensor r = b;
  Tensor p = b;
  Tensor rr = dot64(r, r);
  const Tensor vanished = 1e-32 * rr;
  for (int64_t step = 0; step < steps; ++step) {
    const Tensor ap = apply(p);
    const Tensor curvature = dot64(p, ap);
    const Tensor stopped = ~((rr > vanished) & (curvature > 0));
    // z <- z + a p,  r <- r - a A p,  with a = r'r / p'A p
    const Tensor a = (rr / curvature).masked_fill_(stopped, 0);
    z = z.addcmul(a, p);
    r = r.addcmul(a, ap, -1);
    // p <- r + (r'r / previous r'r) p
    const Tensor previous = std::exchange(rr, dot64(r, r));
    p = r.addcmul((rr / previous).masked_fill_(stopped, 0), p);
  }
  return z;
}

}  // namespace residua
