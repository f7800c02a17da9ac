#include "analysis/ranking/experiments/panel_regret.hpp"

#include <algorithm>
#include <cmath>

#include "analysis/ranking/metrics.hpp"
#include "rank/scores.hpp"

namespace residua {
namespace {

/// Empty if no input was drawn.
std::vector<double> mean_losses(const PanelLibrary& library, std::span<const double> counts) {
  std::vector<double> means;
  double inputs = 0;
  for (const auto& [cluster, losses] : library.deployment) {
    if (counts[cluster] == 0) continue;
    means.resize(losses.size());
    inputs += counts[cluster];
    for (std::size_t i = 0; i < losses.size(); ++i) means[i] += counts[cluster] * losses[i];
  }
  for (double& mean : means) mean /= inputs;
  return means;
}

/// Shapes: [strata x inputs, N] -> [size, N].
Tensor first_inputs(const Tensor& scores, int64_t strata, int64_t size) {
  return scores.unflatten(0, {strata, -1}).slice(1, 0, size / strata).flatten(0, 1);
}

struct RuleSums {
  Ratio regret{};
  Ratio within_tolerance{};
};

void add_library(const PanelLibrary& library, std::span<const double> counts,
                 std::vector<RuleSums>& sums) {
  const std::vector<double> losses = mean_losses(library, counts);
  if (losses.empty()) return;
  double least = undefined;
  double most = undefined;
  for (const double loss : losses) {
    least = std::fmin(least, loss);
    most = std::fmax(most, loss);
  }
  for (const auto& [cluster, choices] : library.panels) {
    for (std::size_t r = 0; r < sums.size(); ++r) {
      const double excess = choices[r] == no_winner ? undefined : losses[choices[r]] - least;
      const double regret = excess / std::max(most - least, 1e-8);
      sums[r].regret.add({.sum = std::isnan(regret) ? 1 : regret, .count = 1}, counts[cluster]);
      sums[r].within_tolerance.add({.sum = excess <= loss_tolerance ? 1.0 : 0.0, .count = 1},
                                   counts[cluster]);
    }
  }
}

}  // namespace

int64_t choose_from_panel(const Tensor& scores, int64_t strata, int64_t size) {
  const Tensor panel = first_inputs(scores, strata, size);
  return panel.isnan().all().item<bool>() ? no_winner : standings(panel).front().candidate;
}

PanelBound bound_of_panel(const Tensor& scores, int64_t strata, int64_t size) {
  constexpr double delta = 0.05;
  Tensor panel = first_inputs(scores, strata, size);
  panel = panel.index({panel.isfinite().any(1)});
  panel = panel.index_select(1, panel.isfinite().all(0).nonzero().flatten());
  const auto inputs = static_cast<double>(panel.size(0));
  const auto models = static_cast<double>(panel.size(1));
  if (inputs == 0 || models < 2) return {.radius = undefined, .lead = undefined};
  const Tensor means = std::get<0>(panel.mean(0).sort());
  return {
      .radius = panel.max().item<double>() * std::sqrt(std::log(2 * models / delta) / (2 * inputs)),
      .lead = (means[1] - means[0]).item<double>()};
}

std::vector<PanelFigures> judge_panels(const std::vector<const PanelLibrary*>& libraries,
                                       const std::vector<int64_t>& strata, std::size_t rules,
                                       std::size_t scores) {
  const auto statistic = [&](std::span<const double> counts) {
    std::vector<RuleSums> sums(rules);
    for (const PanelLibrary* library : libraries) add_library(*library, counts, sums);
    std::vector<double> figures;
    for (std::size_t r = 0; r < rules; ++r) {
      const double regret = sums[r].regret.value();
      figures.insert(figures.end(), {regret, sums[r].within_tolerance.value(),
                                     regret - sums[r - r % scores].regret.value()});
    }
    return figures;
  };
  const std::vector<Estimate> estimates =
      bootstrap(strata, statistic, RandomStream(0).child("panels"));
  std::vector<PanelFigures> figures;
  figures.reserve(rules);
  for (std::size_t k = 0; k < estimates.size(); k += 3) {
    figures.push_back(
        {.regret = estimates[k], .within_tolerance = estimates[k + 1], .excess = estimates[k + 2]});
  }
  return figures;
}

}  // namespace residua
