#include "pinn/gauss_newton/instability.hpp"

#include <algorithm>

#include "equation/probe.hpp"
#include "nets/jet_shape.hpp"

namespace residua {

double pattern_growth_rate(const Problem& problem, const TrainedWindow& window) {
  double fastest = 0;
  for (const Family& family : problem.families) {
    if (family.role != Role::equation || !problem.has_time()) continue;
    const std::vector<Derivative> named = family.residual.derivatives();
    for (const Derivative& fourth : named) {
      const auto axis =
          static_cast<int>(std::ranges::find(fourth.orders, 4) - fourth.orders.begin());
      const Derivative rate{.field = fourth.field, .orders = along(0, 1)};
      if (axis == 0 || axis == max_axes || !std::ranges::binary_search(named, rate)) continue;
      // u_t + a0 u + a2 u_xx + a4 u_xxxx + ... lets exp(i k x) grow at -a0 + a2 k^2 - a4 k^4.
      std::vector<Expression> coefficients;
      for (const int order : {0, 2, 4}) {
        coefficients.push_back(family.residual.partial({fourth.field, along(axis, order)}) /
                               family.residual.partial(rate));
      }
      const Tensor means = window
                               .values(coefficients, problem,
                                       Place(problem).within(window.axes_of(problem)).probes())
                               .nanmean(1);
      const auto a = means.accessor<double, 1>();
      if (a[1] > 0 && a[2] > 0) fastest = std::max(fastest, a[1] * a[1] / (4 * a[2]) - a[0]);
    }
  }
  return fastest;
}

}  // namespace residua
