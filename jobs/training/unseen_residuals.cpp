#include "jobs/training/unseen_residuals.hpp"

#include "equation/trained_form.hpp"
#include "pinn/sampling.hpp"

namespace residua {

Tensor unseen_residuals(const TrainingJob& job, const Trainer& trainer) {
  constexpr int64_t points_per_window = 4096;
  const RandomStream random = RandomStream(job.recipe().seed).child("unseen");
  Windows windows = job.recipe().course.windows;
  windows.overlap = 0;
  const int64_t families = std::ssize(job.problem().families);
  const Tensor squares = at::zeros({families}, at::kDouble);
  const Tensor counts = at::zeros({families}, at::kDouble);

  for (int64_t w = 0; w <= trainer.leg().window; ++w) {
    const Problem part = windows.restricted(job.problem(), w);
    const Network network = window_network(job.problem(), job.recipe(), w);
    const Tensor& theta =
        w < trainer.leg().window ? trainer.finished()[w].parameters : trainer.parameters();
    for (int64_t k = 0; k < families; ++k) {
      const Family& family = part.families[k];
      if (family.residual.is_constant() || (w > 0 && family.role == Role::initial)) continue;
      const bool is_data = family.role == Role::data;
      const Tensor points = is_data ? family.observed_at
                                    : draw_points(part.axes, family.sides, points_per_window,
                                                  random.child(w).child(k));
      const Readout readout({through_network(family.residual, part)}, part.parameters);
      const Tensor values = readout.values({network, theta}, upload(points, theta.options()));
      const Tensor r = values[0].to(at::kCPU, at::kDouble);
      squares[k] += (is_data ? r - family.observed : r).square().sum();
      counts[k] += points.size(0);
    }
  }
  return (squares / counts).sqrt();
}

}  // namespace residua
