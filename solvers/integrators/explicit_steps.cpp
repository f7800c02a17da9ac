// A tangent takes the same stages as its state, each linearised at the state's own.

#include <cmath>

#include "solvers/integrators/equal_steps.hpp"

namespace residua {
namespace {

/// N(t, w), followed by N'(t, w) z if `in` holds a z after w.
void rates(SemilinearSystem& system, double t, ConstValues in, Values out) {
  const std::size_t n = system.rows().size();
  system.rest(t, in.first(n), out.first(n));
  if (in.size() > n) system.tangent(in.last(n), out.last(n));
}

/// The map of a function that advances w, and any z after it, in place.
template <class Advance>
FrameMap on_points(const std::shared_ptr<SemilinearSystem>& system, const Advance& advance) {
  return [=](int64_t k, const Tensor& w, const Tensor& z) {
    Tensor v = system->from_points(w);
    if (z.defined()) v = at::cat({v, system->from_points(z)});
    advance(*system, k, span_of(v));
    const int64_t n = system->rows().size();
    const auto values = [&](int64_t row) {
      return system->to_points(v.narrow(0, row * n, n)).view(w.sizes());
    };
    return FrameStep{values(0), z.defined() ? values(1) : Tensor()};
  };
}

/// y = x + a d
void add(Values y, ConstValues x, double a, ConstValues d) {
#pragma omp simd
  for (std::size_t j = 0; j < y.size(); ++j) y[j] = x[j] + a * d[j];
}

}  // namespace

FrameMap runge_kutta_map(const std::shared_ptr<SemilinearSystem>& system, EqualSteps steps) {
  const double h = steps.size();
  // E = exp(L h / 2)
  Tensor e = system->linear_blocks();
  if (e.defined()) e = at::matrix_exp(e * (h / 2)).contiguous();
  return on_points(system, [=](SemilinearSystem& stepped, int64_t k, Values v) {
    const auto propagate = [&](Values x) {
      if (e.defined()) multiply_blocks(e, x);
    };
    std::vector<double> stage(v.size()), a(v.size()), b(v.size()), c(v.size());
    for (int64_t step = 0; step < steps.count && std::isfinite(v.front()); ++step) {
      const double t = steps.time_at(k, static_cast<double>(step));
      // a = N(v); from here on, v and a hold E v and E a
      rates(stepped, t, v, a);
      propagate(v);
      propagate(a);
      // b = N(E v + h E a / 2)
      add(stage, v, h / 2, a);
      rates(stepped, t + h / 2, stage, b);
      // c = N(E v + h b / 2)
      add(stage, v, h / 2, b);
      rates(stepped, t + h / 2, stage, c);
      // v <- E (E v + (h / 6) (E a + 2 (b + c))) + (h / 6) N(E (E v + h c))
      add(stage, v, h, c);
#pragma omp simd
      for (std::size_t j = 0; j < v.size(); ++j) v[j] += h / 6 * (a[j] + 2 * (b[j] + c[j]));
      propagate(stage);
      propagate(v);
      rates(stepped, t + h, stage, a);
      add(v, v, h / 6, a);
    }
  });
}

FrameMap verlet_map(const std::shared_ptr<SemilinearSystem>& system, EqualSteps steps) {
  return on_points(system, [=](SemilinearSystem& stepped, int64_t k, Values w) {
    const double h = steps.size();
    const std::size_t n = stepped.rows().size() / 2;
    std::vector<double> rate(w.size());
    const auto kick = [&] {
      for (std::size_t v = n; v < w.size(); v += 2 * n) {
        add(w.subspan(v, n), w.subspan(v, n), h / 2, ConstValues(rate).subspan(v, n));
      }
    };
    rates(stepped, steps.time_at(k), w, rate);
    for (int64_t step = 1; step <= steps.count; ++step) {
      // v += (h / 2) g(u);  u += h v;  v += (h / 2) g(u)
      kick();
      for (std::size_t u = 0; u < w.size(); u += 2 * n) {
        add(w.subspan(u, n), w.subspan(u, n), h, w.subspan(u + n, n));
      }
      rates(stepped, steps.time_at(k, static_cast<double>(step)), w, rate);
      kick();
    }
  });
}

}  // namespace residua
