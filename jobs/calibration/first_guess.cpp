// Each missing number in turn is raised from a negligible size until the misfit has passed its
// least. So no solve is much longer or stiffer than the examples' own.

#include "jobs/calibration/first_guess.hpp"

#include <algorithm>
#include <numeric>

namespace residua::fitting {
namespace {

constexpr double decades_scanned = 12;

void scan(const ExampleFit& fit, Hypothesis& hypothesis, std::size_t index) {
  Number& number = hypothesis.numbers[index];
  constexpr double accuracy = 0.05;
  const double sign = std::copysign(1, number.value);
  const double before = number.value;
  std::optional<double> best_value;
  double last_without_effect = before;
  double best = fit(hypothesis, accuracy).misfit;

  double first = HUGE_VAL;
  double least = HUGE_VAL;
  bool has_effect = false;
  int without_gain = 0;
  const double largest = number.smallest * std::pow(10, decades_scanned);
  for (double size = number.smallest; size <= largest && without_gain < 3;) {
    number.value = std::clamp(sign * size, number.min, number.max);
    const double misfit = fit(hypothesis, accuracy).misfit;
    if (misfit < 0.995 * best) {
      best = misfit;
      best_value = number.value;
    }
    if (first == HUGE_VAL) first = misfit;
    has_effect = has_effect || std::abs(misfit - first) > 0.01 * first;
    if (!has_effect && size < 10) last_without_effect = number.value;
    if (has_effect) without_gain = misfit < 0.995 * least ? 0 : without_gain + 1;
    if (misfit > 2 * least) break;
    least = std::min(least, misfit);
    size *= has_effect && misfit < 3 ? 2 : 5;
  }
  // One that gains nothing alone may yet do so with others, once it is large enough to show.
  const bool was_negligible = has_effect && std::abs(before) <= number.smallest;
  number.value = best_value.value_or(was_negligible ? last_without_effect : before);
}

/// Whether a number does nothing that the free ones cannot do.
bool is_redundant(const ExampleFit& fit, const Hypothesis& hypothesis, std::size_t index) {
  std::vector<std::size_t> indices = hypothesis.free_numbers();
  if (indices.empty()) return false;
  Candidate at{hypothesis, fit(hypothesis)};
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
    Number& number = hypothesis.numbers[k];
    if (number.source != Source::missing) continue;
    if (!number.is_free && is_redundant(fit, hypothesis, k)) {
      if (number.may_be_zero && std::abs(number.value) <= number.smallest) number.value = 0;
      continue;
    }
    hypothesis.release(k);
    scan(fit, hypothesis, k);
  }
  return least_squares(fit, std::move(hypothesis));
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
    const Number& number = start.numbers[k];
    if (!number.may_flip || number.is_fixed) continue;
    // A scale that has the wrong sign may well have the wrong size too.
    const bool is_scale = number.source != Source::missing;
    for (const double sign : {1, -1}) {
      if ((sign > 0 && !is_scale) || !is_poor(fit, best)) continue;
      Hypothesis changed = start;
      changed.numbers[k].value *= sign;
      changed.numbers[k].is_free = is_scale;
      Candidate other = sweeps(fit, changed);
      if (other.misfit() < 0.8 * best.misfit()) best = std::move(other);
    }
  }
  if (best.residuals.failure) std::rethrow_exception(best.residuals.failure);
  return best.hypothesis;
}

}  // namespace residua::fitting
