// Each missing number in turn is raised from a negligible size until the misfit has passed its
// least. So no solve is much longer or stiffer than the examples' own.

#include "jobs/calibration/first_guess.hpp"

#include <algorithm>
#include <numeric>

namespace residua::fitting {
namespace {

constexpr double decades_scanned = 12;

/// Gives each rate that cannot be negative, and has not been sought yet, the size at which a
/// viscosity has just a little effect over the duration. With less, trials would meet shocks that
/// no grid resolves. One that may be zero need not be a viscosity, and stays small.
void seed_rates(Hypothesis& hypothesis) {
  if (!hypothesis.base.problem.empty()) return;
  double duration = 0;
  double length = 1;
  for (const Number& number : hypothesis.numbers) {
    if (number.name() == "duration") duration = number.value;
    if (number.name() == "length" || number.name() == "length_x") length = number.value;
  }
  if (duration == 0) return;
  const double rate = 1e-3 * length * length / duration;
  for (Number& number : hypothesis.numbers) {
    if (number.source != Source::missing || number.role != Number::Role::constant) continue;
    if (number.is_free || !number.is_multiplicative || number.value == 0) continue;
    number.value = number.smallest = number.may_be_zero ? std::min(rate, 1e-3) : rate;
  }
}

/// Whether the proxies have moved about as far as they had to, but not towards the truth. A longer
/// duration would gain only by their decay.
bool has_gone_astray(const Residuals& first, const Residuals& now) {
  if (now.failure) return false;
  const double moved = (now.rows - first.rows).norm().item<double>() / std::sqrt(now.rows.size(0));
  return moved > 0.5 * first.misfit && now.misfit > std::max(0.6 * first.misfit, 0.9);
}

void scan(const ExampleFit& fit, Hypothesis& hypothesis, std::size_t index) {
  Number& number = hypothesis.numbers[index];
  constexpr double accuracy = 0.05;
  const double sign = std::copysign(1, number.value);
  const double before = number.value;
  std::optional<double> best_value;
  double last_without_effect = before;
  double best = fit(hypothesis, accuracy).misfit;

  Residuals first;
  double least = HUGE_VAL;
  bool has_effect = false;
  int without_gain = 0;
  const double largest = number.smallest * std::pow(10, decades_scanned);
  for (double size = number.smallest; size <= largest && without_gain < 3;) {
    number.value = std::clamp(sign * size, number.min, number.max);
    seed_rates(hypothesis);
    const Residuals now = fit(hypothesis, accuracy);
    const double misfit = now.misfit;
    if (misfit < 0.995 * best) {
      best = misfit;
      best_value = number.value;
    }
    if (!first.rows.defined()) first = now;
    has_effect = has_effect || std::abs(misfit - first.misfit) > 0.01 * first.misfit;
    if (!has_effect && size < 10) last_without_effect = number.value;
    if (has_effect) without_gain = misfit < 0.995 * least ? 0 : without_gain + 1;
    if (misfit > 2 * least || (number.key == "duration" && has_gone_astray(first, now))) break;
    least = std::min(least, misfit);
    size *= has_effect && misfit < 3 ? 2 : 5;
  }
  // One that gains nothing alone may yet do so with others, once it is large enough to show.
  const bool was_negligible = has_effect && std::abs(before) <= number.smallest;
  number.value = best_value.value_or(was_negligible ? last_without_effect : before);
  seed_rates(hypothesis);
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
  seed_rates(hypothesis);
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
