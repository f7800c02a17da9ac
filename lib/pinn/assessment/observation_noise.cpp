#include "pinn/assessment/observation_noise.hpp"

#include <cmath>

namespace residua {

ObservationNoise observation_noise(const ErrorEquation& equation, const RandomStream& random) {
  constexpr int draws = 6;
  const std::vector<Family>& families = equation.problem().families;
  const std::vector<int64_t>& counts = equation.counts();
  ObservationNoise noise{.deviations = at::zeros_like(equation.residual())};
  if (families.back().role != Role::data) return noise;
  const auto signs = [&](const char* purpose, int draw) {
    return 2.0 * random.child(purpose).child(draw).below(2, noise.deviations.sizes()) - 1;
  };

  // 1. The degrees of freedom that the fit takes from each row: the diagonal of C S, for rows of
  //    observations, by Hutchinson's estimator.
  const Tensor is_observed = at::zeros_like(noise.deviations);
  const std::vector<Tensor> flags = is_observed.split_with_sizes(counts);
  for (std::size_t k = 0; k < families.size(); ++k) flags[k].fill_(families[k].role == Role::data);
  Tensor leverages = at::zeros_like(is_observed);
  for (int draw = 0; draw < draws; ++draw) {
    const Tensor z = is_observed * signs("leverages", draw);
    leverages += z * equation.apply(equation.solve(z)) / draws;
  }

  // 2. s^2 = |misfit|^2 / (n - degrees of freedom)
  const std::vector<Tensor> misfits =
      (equation.residual() - equation.apply(equation.solution())).split_with_sizes(counts);
  const std::vector<Tensor> taken = leverages.split_with_sizes(counts);
  const std::vector<Tensor> deviations = noise.deviations.split_with_sizes(counts);
  for (std::size_t k = 0; k < families.size(); ++k) {
    const double spare = counts[k] - taken[k].sum().item<double>();
    if (families[k].role != Role::data || spare < 0.5) continue;
    // The rows may be a sample of the observations, all of which training has averaged over.
    const double sampled = static_cast<double>(counts[k]) / families[k].observed.size(0);
    deviations[k].fill_(misfits[k].norm().item<double>() * std::sqrt(sampled / spare));
  }

  for (int draw = 0; draw < draws; ++draw) {
    noise.responses.push_back(equation.solve(noise.deviations * signs("responses", draw)));
  }
  return noise;
}

}  // namespace residua
