// Each missing number in turn is raised from a negligible size until the misfit has passed its
// least. So no solve is much longer or stiffer than the examples' own.

#include "jobs/calibration/first_guess.hpp"

#include <algorithm>
#include <numeric>

namespace residua::fitting {
namespace {

constexpr Accuracy rough_accuracy{.share = 0.05, .expected = 0.1};
constexpr double decades_scanned = 12;

void scan(const ExampleFit& fit, Hypothesis& hypothesis, std::size_t index) {
  Number& number = hypothesis.numbers[index];
  const Accuracy accuracy{.share = rough_accuracy.share, .expected = fit.baseline()};
  const double sign = std::copysign(1, number.value);
  double best_value = number.value;
  double best = fit(hypothesis, accuracy).misfit;

  double first = HUGE_VAL;
  double least = HUGE_VAL;
  bool has_effect = false;
  int without_gain = 0;
  const double largest = number.smallest * std::pow(10, decades_scanned);
  for (double size = number.smallest; size <= largest && without_gain < 3;) {
    number.value = std::clamp(sign * size, number.min, number.max);
    const double misfit = fit(hypothesis, accuracy).misfit;
    if (misfit < 0.995 * best) std::tie(best, best_value) = std::pair(misfit, number.value);
    if (first == HUGE_VAL) first = misfit;
    has_effect = has_effect || std::abs(misfit - first) > 0.01 * first;
    if (has_effect) without_gain = misfit < 0.995 * least ? 0 : without_gain + 1;
    least = std::min(least, misfit);
    size *= has_effect && misfit < 3 ? 2 : 5;
  }
  number.value = best_value;
}

/// Whether a number does nothing that the free ones cannot do.
bool is_redundant(const ExampleFit& fit, const Hypothesis& hypothesis, std::size_t index) {
  std::vector<std::size_t> indices = hypothesis.free_numbers();
  if (indices.empty()) return false;
  Candidate at{hypothesis, fit(hypothesis, {})};
  if (at.residuals.failure) return false;
  std::vector<std::size_t> others(indices.size());
  std::iota(others.begin(), others.end(), 0);
  indices.push_back(index);
  return Dependences(derivatives(fit, at, indices)).depends_on(others.size(), others);
}

/// Whether the equation explains little more than a guess without it.
bool is_poor(const ExampleFit& fit, const Candidate& candidate) {
  return !(candidate.misfit() < std::max(0.1 * fit.baseline(), 1e-4));
}

Candidate sweep(const ExampleFit& fit, Hypothesis hypothesis) {
  for (std::size_t k = 0; k < hypothesis.numbers.size(); ++k) {
    const Number& number = hypothesis.numbers[k];
    if (number.source != Source::missing) continue;
    if (!number.is_free && is_redundant(fit, hypothesis, k)) continue;
    hypothesis.release(k);
    scan(fit, hypothesis, k);
  }
  return least_squares(fit, std::move(hypothesis), fit.baseline());
}

Candidate sweeps(const ExampleFit& fit, const Hypothesis& start) {
  Candidate best = sweep(fit, start);
  for (int round = 0; round < 3 && is_poor(fit, best); ++round) {
    Candidate next = sweep(fit, best.hypothesis);
    if (!(next.misfit() < 0.95 * best.misfit())) break;
    best = std::move(next);
  }
  return best;
}

}  // namespace

Hypothesis first_guess(const ExampleFit& fit, const Hypothesis& start) {
  Candidate best = sweeps(fit, start);
  for (std::size_t k = 0; k < start.numbers.size() && is_poor(fit, best); ++k) {
    if (!start.numbers[k].may_flip || start.numbers[k].is_fixed) continue;
    Hypothesis flipped = start;
    flipped.numbers[k].value *= -1;
    Candidate other = sweeps(fit, flipped);
    if (other.misfit() < 0.8 * best.misfit()) best = std::move(other);
  }
  if (best.residuals.failure) std::rethrow_exception(best.residuals.failure);
  return best.hypothesis;
}

}  // namespace residua::fitting
