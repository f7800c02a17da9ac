#include "methods/conjugate_gradient.hpp"

#include "core/graph.hpp"

namespace residua {

Tensor conjugate_gradient(const std::function<Tensor(const Tensor&)>& apply, const Tensor& b,
                          int64_t steps, bool is_recordable) {
  Tensor z = at::zeros_like(b);
  const Tensor r = b.clone();
  const Tensor p = b.clone();
  const Tensor rr = dot64(r, r);
  const Tensor vanished = 1e-32 * rr;
  repeat(is_recordable ? b.device() : at::kCPU, steps, [&] {
    const Tensor ap = apply(p);
    const Tensor curvature = dot64(p, ap);
    const Tensor stopped = ~((rr > vanished) & (curvature > 0));
    // z <- z + a p,  r <- r - a A p,  with a = r'r / p'A p
    const Tensor a = (rr / curvature).masked_fill_(stopped, 0);
    z.addcmul_(a, p);
    r.addcmul_(a, ap, -1);
    // p <- r + (r'r / previous r'r) p
    const Tensor next = dot64(r, r);
    p.copy_(r.addcmul((next / rr).masked_fill_(stopped, 0), p));
    rr.copy_(next);
  });
  return z;
}

}  // namespace residua
