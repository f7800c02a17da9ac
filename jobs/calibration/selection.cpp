#include "jobs/calibration/selection.hpp"

#include <algorithm>
#include <numeric>

namespace residua::fitting {
namespace {

using Indices = std::vector<std::size_t>;

/// A smaller misfit may be the proxies' own error.
constexpr double meaningful_misfit = 3e-5;

Margin margin_for(const Number& number) {
  if (number.source == Source::missing) return convention_margin;
  return number.source == Source::given ? given_margin : default_margin;
}

/// What a number is if the examples do not call for another value.
double plain_value(const Number& number) {
  if (number.source == Source::missing) return 0;
  return number.is_multiplicative ? std::copysign(number.start, number.value) : number.start;
}

Indices joined(Indices indices, const Indices& more) {
  indices.insert(indices.end(), more.begin(), more.end());
  return indices;
}

/// Every choice of the conventions that are not fixed, those nearest to the starts first.
std::vector<std::vector<Convention>> combinations(const std::vector<Convention>& conventions) {
  std::vector<std::vector<Convention>> all = {{}};
  for (Convention convention : conventions) {
    std::vector<std::string> options = convention.options;
    std::erase(options, convention.start);
    options.insert(options.begin(), convention.start);
    if (convention.is_fixed) options.resize(1);
    std::vector<std::vector<Convention>> longer;
    for (const std::vector<Convention>& head : all) {
      for (const std::string& option : options) {
        convention.value = option;
        longer.emplace_back(head).push_back(convention);
      }
    }
    all = std::move(longer);
  }
  return all;
}

int overruled(const Hypothesis& hypothesis) {
  return static_cast<int>(std::ranges::count_if(hypothesis.conventions, [](const Convention& each) {
    return each.source == Source::given && each.value != each.start;
  }));
}

ConventionTrial trial_of(const Candidate& candidate) {
  Value conventions = Value::Table{};
  const Hypothesis& hypothesis = candidate.hypothesis;
  for (const Convention& each : hypothesis.conventions) conventions[each.name] = each.value;
  if (hypothesis.level) conventions["refinement"] = int64_t{1} << *hypothesis.level;
  return {conventions, candidate.misfit()};
}

class Selector {
 public:
  Selector(const ExampleFit& fit, Candidate start) : fit_(fit), best_(std::move(start)) {}

  Selection result() const { return {best_, trials_}; }
  double misfit() const { return best_.misfit(); }
  const Hypothesis& hypothesis() const { return best_.hypothesis; }

  void choose_conventions() {
    trials_.clear();
    const auto all = combinations(best_.hypothesis.conventions);
    if (all.size() == 1) return;
    std::optional<Candidate> chosen;
    for (const std::vector<Convention>& conventions : all) {
      const bool is_current = std::ranges::equal(conventions, best_.hypothesis.conventions, {},
                                                 &Convention::value, &Convention::value);
      Hypothesis other = best_.hypothesis;
      other.conventions = conventions;
      Candidate candidate = is_current ? best_ : refitted(other);
      if (candidate.residuals.failure) continue;
      record(candidate);
      const bool overrules = chosen && overruled(other) > overruled(chosen->hypothesis);
      if (!chosen || is_clearly_better(candidate.residuals, chosen->residuals,
                                       overrules ? given_margin : convention_margin)) {
        chosen = std::move(candidate);
      }
    }
    best_ = std::move(chosen.value());
  }

  /// Returns whether it freed any.
  bool release_numbers() {
    bool has_released = false;
    while (misfit() > meaningful_misfit && release_once()) has_released = true;
    return has_released;
  }

  /// Holds each number that fits nearly as well at its default, or at zero.
  void hold_numbers() {
    std::vector<double> own_effects;
    for (std::size_t k = best_.hypothesis.numbers.size(); k-- > 0;) {
      Hypothesis simpler = best_.hypothesis;
      Number& number = simpler.numbers[k];
      const bool is_missing = number.source == Source::missing;
      if (!number.is_free || !simpler.applies(number)) continue;
      if (is_missing && !number.may_be_zero) continue;
      const double held = plain_value(number);
      if (own_effects.empty()) own_effects = effects_that_others_lack();
      const double change = std::min(std::abs(number.value - held), std::abs(number.value));
      if (change * own_effects[k] > 5 * std::max(misfit(), meaningful_misfit)) continue;
      number.is_free = false;
      number.value = held;
      Candidate candidate = refitted(simpler);
      if (!is_clearly_better(best_.residuals, candidate.residuals, margin_for(number))) {
        best_ = std::move(candidate);
        own_effects.clear();
      }
    }
  }

  /// Frees one number in place of two that only stood in for it, as a duration can for two rates.
  void exchange_numbers() {
    const Indices free = best_.hypothesis.free_numbers();
    const std::vector<Number> numbers = best_.hypothesis.numbers;
    Indices changed = free;
    std::erase_if(changed, [&](std::size_t k) { return numbers[k].source == Source::missing; });
    if (changed.size() < 2) return;
    Indices all(numbers.size());
    std::iota(all.begin(), all.end(), 0);
    const Dependences span(derivatives(fit_, best_, all));
    for (const std::size_t k : all) {
      if (numbers[k].is_free || numbers[k].is_fixed || !span.depends_on(k, free)) continue;
      Hypothesis simpler = best_.hypothesis;
      simpler.release(k);
      for (const std::size_t j : changed) {
        Indices others = free;
        std::erase(others, j);
        if (span.depends_on(k, others)) continue;
        simpler.numbers[j].is_free = false;
        simpler.numbers[j].value = plain_value(numbers[j]);
      }
      if (simpler.free_numbers().size() >= free.size()) continue;
      Candidate candidate = refitted(simpler);
      if (is_clearly_better(best_.residuals, candidate.residuals, default_margin)) continue;
      best_ = std::move(candidate);
      return;
    }
  }

  /// Returns whether the grid has changed.
  bool choose_level() {
    if (!best_.hypothesis.level) return false;
    const int first = *best_.hypothesis.level;
    for (int level = first + 1; level <= fit_.finest_level(); ++level) {
      Candidate finer = at_level(level);
      if (!is_clearly_better(finer.residuals, best_.residuals, refinement_margin)) break;
      best_ = std::move(finer);
    }
    for (int level = first - 1; level >= 0 && best_.hypothesis.level == level + 1; --level) {
      Candidate coarser = at_level(level);
      if (is_clearly_better(best_.residuals, coarser.residuals, refinement_margin)) break;
      best_ = std::move(coarser);
    }
    return best_.hypothesis.level != first;
  }

  void record(const Candidate& candidate) {
    const ConventionTrial trial = trial_of(candidate);
    if (candidate.residuals.failure || trial.conventions.as<Value::Table>().empty()) return;
    const auto known = std::ranges::find(trials_, trial.conventions, &ConventionTrial::conventions);
    (known == trials_.end() ? trials_.emplace_back() : *known) = trial;
  }

 private:
  Candidate refitted(const Hypothesis& hypothesis) const { return least_squares(fit_, hypothesis); }

  /// For each free number, the misfit that a unit change of it leaves once the others have made up
  /// for it, to first order.
  std::vector<double> effects_that_others_lack() {
    const Indices free = best_.hypothesis.free_numbers();
    const Dependences span(derivatives(fit_, best_, free));
    std::vector<double> effects(best_.hypothesis.numbers.size());
    for (std::size_t j = 0; j < free.size(); ++j) {
      Indices others(free.size());
      std::iota(others.begin(), others.end(), 0);
      std::erase(others, j);
      if (span.depends_on(j, others)) continue;
      effects[free[j]] =
          best_.hypothesis.numbers[free[j]].sensitivity * std::sqrt(span.unexplained(j, others));
    }
    return effects;
  }

  Candidate at_level(int level) {
    Hypothesis other = best_.hypothesis;
    other.level = level;
    // A coarse grid's own diffusion may have stood in for a viscosity.
    for (Number& number : other.numbers) {
      if (number.source == Source::missing && number.value == 0) number.is_free = true;
    }
    Candidate candidate = refitted(other);
    record(best_);
    record(candidate);
    return candidate;
  }

  /// The sets of held numbers whose release promises most, to first order: up to three single ones,
  /// and then a pair.
  std::vector<Indices> promising_releases() {
    const std::vector<Number>& numbers = best_.hypothesis.numbers;
    Indices all(numbers.size());
    std::iota(all.begin(), all.end(), 0);
    const Tensor columns = derivatives(fit_, best_, all);
    const Dependences span(at::cat({columns, best_.residuals.rows.unsqueeze(0)}));
    const Indices free = best_.hypothesis.free_numbers();
    const auto share_left = [&](const Indices& freed) {
      return span.unexplained(all.size(), joined(free, freed)) / span.unexplained(all.size(), free);
    };
    Indices held = all;
    std::erase_if(held, [&](std::size_t k) {
      return numbers[k].is_free || numbers[k].is_fixed || span.is_zero(k) ||
             span.depends_on(k, free);
    });

    std::vector<Indices> singles;
    std::vector<Indices> pairs;
    for (const std::size_t k : held) {
      singles.push_back({k});
      for (const std::size_t j : held) {
        if (j < k && !span.depends_on(k, joined(free, {j}))) pairs.push_back({j, k});
      }
    }
    // Of those that promise about the same, the earliest is the one that changes most readily.
    std::vector<Indices> chosen;
    const auto take_best = [&](std::vector<Indices>& sets, double limit) {
      if (sets.empty()) return;
      const double least = share_left(std::ranges::min(sets, {}, share_left));
      if (!(least < limit)) return;
      const auto first = std::ranges::find_if(
          sets, [&](const Indices& set) { return share_left(set) <= 1.05 * least + 0.002; });
      chosen.push_back(*first);
      sets.erase(first);
    };
    for (int k = 0; k < 3; ++k) take_best(singles, 0.85);
    take_best(pairs, 0.6);
    return chosen;
  }

  bool release_once() {
    for (const Indices& set : promising_releases()) {
      Hypothesis wider = best_.hypothesis;
      Margin margin{.share = set.size() > 1 ? 0.5 : 1};
      for (const std::size_t k : set) {
        wider.release(k);
        const Margin own = margin_for(wider.numbers[k]);
        margin = {std::min(margin.share, own.share),
                  std::max(margin.standard_errors, own.standard_errors)};
      }
      Candidate candidate = refitted(wider);
      if (!is_clearly_better(candidate.residuals, best_.residuals, margin)) continue;
      best_ = std::move(candidate);
      return true;
    }
    return false;
  }

  const ExampleFit& fit_;
  Candidate best_;
  std::vector<ConventionTrial> trials_;
};

}  // namespace

bool is_clearly_better(const Residuals& after, const Residuals& before, Margin margin) {
  if (after.failure || before.failure) return !after.failure;
  if (before.misfit < meaningful_misfit) return false;
  if (after.misfit * after.misfit >= margin.share * before.misfit * before.misfit) return false;
  const auto log_misfits = [](const Residuals& of) { return (of.rows.norm(2, 1) + 1e-7).log(); };
  const Tensor gains = log_misfits(before) - log_misfits(after);
  return (gains.mean() > margin.standard_errors * gains.std() / std::sqrt(gains.size(0)))
      .item<bool>();
}

Selection select(const ExampleFit& fit, Candidate start, const Progress& progress) {
  Selector selector(fit, std::move(start));
  constexpr int most_rounds = 3;
  for (int round = 0; round < most_rounds; ++round) {
    const auto report = [&](double share, std::string_view stage) {
      progress(1 - std::pow(0.5, round + share), stage);
    };
    report(0, "conventions");
    selector.choose_conventions();
    report(0.25, "grids");
    const bool has_new_grid = selector.choose_level();
    report(0.5, "scales and coefficients");
    const bool has_new_numbers = selector.release_numbers();
    selector.hold_numbers();
    selector.exchange_numbers();
    const Hypothesis& found = selector.hypothesis();
    const bool has_choices = !found.conventions.empty() || found.level;
    if (!has_choices || (!has_new_grid && !has_new_numbers)) break;
  }
  selector.record(selector.result().best);
  return selector.result();
}

}  // namespace residua::fitting
