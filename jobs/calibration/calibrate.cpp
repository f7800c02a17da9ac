#include "jobs/calibration/calibrate.hpp"

#include <algorithm>
#include <format>
#include <numeric>

#include "jobs/calibration/first_guess.hpp"
#include "jobs/calibration/selection.hpp"

namespace residua {
namespace {

using fitting::Candidate;
using fitting::Dependences;
using fitting::ExampleFit;
using fitting::Hypothesis;
using fitting::Number;
using fitting::Source;
using Status = CalibratedValue::Status;

constexpr int64_t fewest_examples = 3;

/// In float64 on the CPU, with only the finite ones, whose indices go to `kept`.
SolvedExamples finite_examples(SolvedExamples examples, std::vector<int64_t>& kept) {
  std::vector<std::pair<std::string, Tensor*>> arrays = {{"the solutions", &examples.solutions}};
  for (auto& [name, stored] : examples.inputs) arrays.emplace_back("input " + name, &stored);
  const int64_t count = examples.solutions.dim() > 1 ? examples.solutions.size(0) : 0;
  Tensor is_finite = at::ones({count}, at::kBool);
  for (const auto& [place, array] : arrays) {
    if (array->dim() == 0) *array = array->expand({count});
    if (array->is_complex() || array->size(0) != count || array->numel() == 0) {
      throw InputError({.place = place,
                        .cause = std::format("shape is {}, which is not one real entry for each of "
                                             "{} examples",
                                             describe(array->sizes()), count),
                        .remedy = "give real arrays whose first axis is that of the examples"});
    }
    *array = array->detach().to(at::kCPU, at::kDouble);
    is_finite &= array->reshape({count, -1}).isfinite().all(1);
  }
  const Tensor chosen = is_finite.nonzero().flatten();
  for (const auto& [place, array] : arrays) *array = array->index_select(0, chosen);
  for (const Tensor& index : chosen.unbind()) kept.push_back(index.item<int64_t>());

  if (std::ssize(kept) < fewest_examples) {
    throw InputError(
        {.place = "the examples",
         .cause = std::format("{} of {} are finite, and the spread between them needs at least {}",
                              kept.size(), count, fewest_examples),
         .remedy = "give about ten solved examples"});
  }
  if (!examples.solutions.any().item<bool>()) {
    throw InputError({.place = "the solutions",
                      .cause = "are zero throughout",
                      .remedy = "give the solutions that belong to these inputs"});
  }
  return examples;
}

/// Whether the physics' solver has no grid to match, as a spectral one has not.
bool passes_levels_over(const ExampleFit& fit, Hypothesis hypothesis) {
  hypothesis.level = 0;
  const fitting::Residuals on_one = fit(hypothesis);
  hypothesis.level = 1;
  const fitting::Residuals on_another = fit(hypothesis);
  return !on_one.failure && !on_another.failure && on_one.rows.equal(on_another.rows);
}

Candidate fitted_or_throw(const ExampleFit& fit, const Hypothesis& start) {
  Candidate fitted = least_squares(fit, start);
  if (fitted.residuals.failure) std::rethrow_exception(fitted.residuals.failure);
  return fitted;
}

/// Over one frame interval the misfit has a single minimum, even for waves. Each fit then starts
/// one over a longer time.
fitting::Selection search(const ExampleFit& whole, Hypothesis start, const Progress& progress) {
  const auto between = [&](double from, double to) {
    return
        [=](double share, std::string_view stage) { progress(std::lerp(from, to, share), stage); };
  };
  progress(0, "first guess");
  const ExampleFit shortest = whole.up_to_frame(1);
  start.level = 0;
  start = first_guess(shortest.with_first(fewest_examples), start);
  if (passes_levels_over(shortest.with_first(1), start)) start.level.reset();

  Candidate best = fitted_or_throw(shortest, start);
  if (whole.intervals() > 1) {
    best = select(shortest, best, between(0.1, 0.3)).best;
    for (int64_t frame = 4; frame < whole.intervals(); frame *= 4) {
      best = fitted_or_throw(whole.up_to_frame(frame), best.hypothesis);
    }
    best = fitted_or_throw(whole, best.hypothesis);
  }
  return select(whole, best, between(0.3, 0.9));
}

double with_digits(double number, int digits) {
  return std::stod(std::format("{:.{}g}", number, digits));
}

/// With the digits that a calibration file has.
Candidate as_written(const ExampleFit& fit, Candidate best) {
  for (Number& number : best.hypothesis.numbers) {
    if (number.is_free) number.value = with_digits(number.value, 7);
  }
  best.residuals = fit(best.hypothesis);
  if (best.residuals.failure) std::rethrow_exception(best.residuals.failure);
  return best;
}

/// The residuals under the ranking's own refinement, if the data follow a finer grid than any that
/// was tried.
std::optional<fitting::Residuals> better_when_refined(const ExampleFit& fit,
                                                      const Candidate& best) {
  if (best.hypothesis.level != fit.finest_level() || best.misfit() < 1e-4) return std::nullopt;
  Hypothesis unpinned = best.hypothesis;
  unpinned.level.reset();
  fitting::Residuals refined = fit(unpinned, 0.1);
  if (!is_clearly_better(refined, best.residuals, fitting::refinement_margin)) return std::nullopt;
  return refined;
}

/// The numbers, among `others`, without which number k would not depend on them.
std::vector<std::string> confounded_with(const Hypothesis& hypothesis, const Dependences& span,
                                         std::size_t k, std::vector<std::size_t> others) {
  for (std::size_t i = others.size(); i-- > 0;) {
    std::vector<std::size_t> fewer = others;
    fewer.erase(fewer.begin() + static_cast<std::ptrdiff_t>(i));
    if (span.depends_on(k, fewer)) others = fewer;
  }
  std::vector<std::string> names;
  names.reserve(others.size());
  for (const std::size_t j : others) {
    const std::string name = hypothesis.numbers[j].name();
    const std::string whole = name.substr(0, name.find('['));
    if (std::ranges::count(names, whole) == 0) names.push_back(whole);
  }
  return names;
}

/// `fitted` are the free numbers that the examples tell apart.
CalibratedValue describe_number(const Hypothesis& hypothesis, std::size_t k,
                                const Dependences& span, const std::vector<std::size_t>& fitted) {
  const Number& number = hypothesis.numbers[k];
  CalibratedValue value{.name = number.name(), .value = hypothesis.value_of(number)};
  std::vector<std::string> remarks;
  const bool is_second = number.role == Number::Role::second_mask_value;
  if (is_second || number.role == Number::Role::first_mask_value) {
    remarks.push_back(std::format("where the mask is {:g}",
                                  hypothesis.base.inputs.at(number.key).mask->labels[is_second]));
  }
  const bool is_given = number.source == Source::given;
  if (std::ranges::count(fitted, k) > 0) {
    value.status = is_given ? Status::corrected : Status::fitted;
    if (is_given) remarks.push_back(std::format("{:g} was given", number.start));
  } else if (is_given || number.is_fixed) {
    value.status = Status::given;
  } else if (!number.follows.empty() && !number.is_free) {
    value.status = Status::assumed;
    remarks.push_back("as " + number.follows);
  } else if (span.is_zero(k)) {
    value.status = Status::undetermined;
    remarks.emplace_back("it has no effect on the examples");
  } else if (span.depends_on(k, fitted)) {
    value.status = Status::undetermined;
    remarks.push_back("cannot be told apart from " +
                      join(confounded_with(hypothesis, span, k, fitted), " and "));
  } else if (number.source == Source::missing) {
    remarks.emplace_back("no other value fits clearly better");
  } else {
    value.status = Status::assumed;
  }
  if (!number.is_free && number.value * number.start < 0) {
    remarks.emplace_back("its sign is fitted");
  }
  value.remark = join(remarks, "; ");
  return value;
}

CalibratedValue describe_convention(const fitting::Convention& convention) {
  const bool is_given = convention.source == Source::given || convention.is_fixed;
  CalibratedValue value{.name = convention.name, .value = convention.value};
  if (convention.value == convention.start) {
    value.status = is_given ? Status::given : Status::assumed;
  } else if (is_given) {
    value.status = Status::corrected;
    value.remark = convention.start + " was given";
  }
  return value;
}

/// `baseline` is the misfit of a guess without any equation.
CalibrationVerdict verdict_on(double misfit, double baseline) {
  if (misfit > 0.2 || (misfit > 0.02 && misfit > 0.4 * baseline)) return CalibrationVerdict::wrong;
  return misfit > 0.01 ? CalibrationVerdict::rough : CalibrationVerdict::good;
}

/// The RMS, with its mean square raised by two standard errors.
double upper_root_mean_square(const Tensor& misfits) {
  const Tensor squares = misfits.square();
  return (squares.mean() + 2 * squares.std() / std::sqrt(squares.size(0))).sqrt().item<double>();
}

}  // namespace

std::string CalibratedValue::status_name() const {
  return std::array{"fitted", "corrected", "given", "assumed",
                    "undetermined"}[static_cast<std::size_t>(status)];
}

std::string CalibratedValue::summary() const {
  std::string words = status_name();
  if (!std::isnan(standard_error)) words += std::format(", +- {:.2g}", standard_error);
  return remark.empty() ? words : words + "; " + remark;
}

CalibrationFit calibrate(const SolvedExamples& examples, const Progress& progress) {
  CalibrationFit result;
  const SolvedExamples finite = finite_examples(examples, result.examples);
  const Hypothesis start = fitting::first_hypothesis(finite);
  const ExampleFit fit(finite);
  const fitting::Selection selection = search(fit, start, progress);
  result.trials = selection.trials;

  progress(0.9, "standard errors");
  Candidate best = as_written(fit, selection.best);
  Hypothesis& hypothesis = best.hypothesis;
  std::vector<std::size_t> all(hypothesis.numbers.size());
  std::iota(all.begin(), all.end(), 0);
  const Tensor columns = derivatives(fit, best, all);
  const Dependences span(columns);
  std::vector<std::size_t> fitted;
  for (const std::size_t k : hypothesis.free_numbers()) {
    if (!span.is_zero(k) && !span.depends_on(k, fitted)) fitted.push_back(k);
  }
  if (std::optional<fitting::Residuals> refined = better_when_refined(fit, best)) {
    best.residuals = std::move(*refined);
    hypothesis.level.reset();
  }
  const Tensor chosen = at::tensor(std::vector<int64_t>(fitted.begin(), fitted.end()), at::kLong);
  const auto [errors, misfits] =
      fitting::jackknife(columns.index_select(0, chosen), best.residuals.rows);

  for (const fitting::Convention& each : hypothesis.conventions) {
    result.values.push_back(describe_convention(each));
  }
  for (const std::size_t k : all) {
    if (!hypothesis.applies(hypothesis.numbers[k])) continue;
    result.values.push_back(describe_number(hypothesis, k, span, fitted));
    if (const auto place = std::ranges::find(fitted, k); place != fitted.end()) {
      result.values.back().standard_error = errors[place - fitted.begin()].item<double>();
    }
  }
  result.misfits = read_back(misfits);
  result.misfit = misfits.square().mean().sqrt().item<double>();
  result.verdict = verdict_on(result.misfit, fit.baseline());
  result.calibration = hypothesis.calibration();
  result.calibration.discrepancy =
      with_digits(std::max(upper_root_mean_square(misfits * best.residuals.norm_ratios), 1e-7), 3);
  return result;
}

}  // namespace residua
