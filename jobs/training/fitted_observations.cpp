#include "jobs/training/fitted_observations.hpp"

#include <algorithm>
#include <string>

#include "pinn/schedule.hpp"

namespace residua {

State fitted_observations(const Problem& problem, const std::vector<TrainedWindow>& windows) {
  constexpr int64_t most_kept = 2000;
  Problem reached = problem;
  reached.axes.front().max = windows.back().end;
  if (windows.back().end < problem.axes.front().max) keep_observations_within(reached, problem);
  State all;
  for (std::size_t k = 0; k < reached.families.size(); ++k) {
    const Family& family = reached.families[k];
    if (family.role != Role::data || family.residual.is_constant()) continue;
    const int64_t count = family.observed.size(0);
    const Tensor kept =
        at::linspace(0, count - 1, std::min(count, most_kept), at::kDouble).round().to(at::kLong);
    const Tensor points = family.observed_at.index_select(0, kept);
    State one;
    one.put("points", points);
    one.put("observed", family.observed.index_select(0, kept));
    one.put("fitted", piecewise_values(windows, {family.residual}, problem, points)[0]);
    all.put(std::to_string(k), one);
  }
  return all;
}

}  // namespace residua
