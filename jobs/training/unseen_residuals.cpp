#include "jobs/training/unseen_residuals.hpp"

#include "pinn/sampling.hpp"
#include "pinn/schedule.hpp"

namespace residua {

Tensor unseen_residuals(const Problem& problem, const std::vector<TrainedWindow>& windows,
                        int64_t seed) {
  constexpr int64_t points_per_window = 4096;
  // As where u^1.2 meets a wall at which u is zero.
  constexpr double most_not_finite = 0.05;
  const RandomStream random = RandomStream(seed).child("unseen");
  const int64_t families = std::ssize(problem.families);
  const Tensor squares = at::zeros({families}, at::kDouble);
  const Tensor finite = at::zeros({families}, at::kDouble);
  const Tensor counts = at::zeros({families}, at::kDouble);

  for (int64_t w = 0; w < std::ssize(windows); ++w) {
    Problem part = problem;
    part.axes = windows[w].axes_of(problem);
    if (windows[w].end < problem.axes.front().max || w > 0) keep_observations_within(part, problem);
    for (int64_t k = 0; k < families; ++k) {
      const Family& family = part.families[k];
      if (family.residual.is_constant() || (w > 0 && family.role == Role::initial)) continue;
      const bool is_data = family.role == Role::data;
      const Tensor points =
          is_data ? family.observed_at
                  : draw_points(Place(part, family), points_per_window, random.child(w).child(k));
      Tensor r = windows[w].values({family.residual}, part, points)[0].to(at::kCPU, at::kDouble);
      if (is_data) r = r - family.observed;
      // Windows count by their lengths, and observations one by one.
      const double weight = is_data ? 1 : windows[w].end - windows[w].start;
      squares[k] += weight * r.nan_to_num(0, 0, 0).square().sum();
      finite[k] += weight * r.isfinite().sum().item<double>();
      counts[k] += weight * points.size(0);
    }
  }
  return (squares / finite).sqrt().masked_fill(finite < (1 - most_not_finite) * counts, NAN);
}

}  // namespace residua
