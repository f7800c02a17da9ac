// The time-dependent physics take the ranking's own integrators, so a fault would be common to a
// ranking and its judge. tests/solvers/reference/ranking_references_test.cpp therefore compares
// them with PETSc's adaptive TS.

#include "jobs/ranking/case_reference.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "jobs/ranking/finer_inputs.hpp"
#include "jobs/ranking/library.hpp"
#include "solvers/reference/elliptic_reference.hpp"
#include "solvers/tangent/presets/reaction_diffusion.hpp"
#include "solvers/tangent/timeline.hpp"

namespace residua {
namespace {

constexpr int64_t most_points = 4095;

std::unique_ptr<PhysicsFamily> family_of(const Value& given, at::IntArrayRef prediction_shape) {
  const Settings attributes(given);
  return make_library_family(physics_kind(attributes), attributes, prediction_shape);
}

std::vector<int64_t> read_pair(const Settings& reference, std::string_view key,
                               const std::vector<int64_t>& fallback, Range range,
                               std::string_view meaning) {
  std::vector<int64_t> pair = reference.integers(key, fallback, range);
  if (pair.size() != 2 || pair[0] >= pair[1]) {
    throw reference.error(key, "found " + describe(Value::array_of(pair)),
                          std::format("give a coarser and then a finer {}: {}", meaning,
                                      describe(Value::array_of(fallback))));
  }
  return pair;
}

/// 511 and 767, doubled until the coarser grid is twice as fine as the task grid.
std::vector<int64_t> default_points(const SteadyFamily* steady) {
  const uint64_t task =
      steady ? std::max(steady->grid().lines[0].cells(), steady->grid().lines[1].cells()) : 1;
  const auto intervals =
      std::clamp<int64_t>(static_cast<int64_t>(std::bit_ceil(2 * task)), 512, 2048);
  return {intervals - 1, intervals * 3 / 2 - 1};
}

}  // namespace

CaseReference::CaseReference(const Settings& reference, const Value& attributes,
                             at::IntArrayRef prediction_shape)
    : family_(family_of(attributes, prediction_shape)),
      steady_(dynamic_cast<const SteadyFamily*>(family_.get())) {
  const Settings library(attributes);
  const PhysicsKind kind = physics_kind(library);
  space_axes_ = count_space_axes(names_of(kind.axes));
  is_declared_ = kind.axes_from != nullptr;
  state_shape_ = family_->frame_shape();
  if (kind.axes.front().name == "time") {
    state_shape_.insert(state_shape_.begin(), std::max<int64_t>(prediction_shape.front(), 2));
  }
  // Splines would ring at the jumps that harmonic averages are declared for.
  if (steady_ && steady_->average() == FaceAverage::harmonic) steady_ = nullptr;

  const std::vector<int64_t> refinements = read_pair(
      reference, "refinements", {2, 4}, {.min = 1, .max = 64}, "multiple of the task grid");
  const std::vector<int64_t> points =
      read_pair(reference, "points", default_points(steady_), {.min = 3, .max = most_points},
                "number of interior nodes per axis");
  const int64_t time_refinement = reference.integer("time_refinement", 4, {.min = 1, .max = 64});

  resolutions_ = steady_ ? points : refinements;
  settings_ = Value::Table{{steady_ ? "points" : "refinements", Value::array_of(resolutions_)}};
  // Verlet's method is of second order, so its error in time outweighs the spectral one in space.
  if (const auto substeps = kind.name == "sine_gordon" ? read_substeps(library) : std::nullopt) {
    time_refinement_ = time_refinement;
    settings_["time_refinement"] = time_refinement;
    Value finer = attributes;
    finer["substeps"] = std::min(*substeps * time_refinement, most_steps);
    family_ = family_of(finer, prediction_shape);
  }
  for (const char* key : {"refinements", "points", "time_refinement"}) {
    if (!settings_.find(key)) reference.leave_out(key);
  }
  count_values(reference);
}

void CaseReference::count_values(const Settings& reference) {
  constexpr int64_t per_unknown = 48;
  const int64_t finer = resolutions_[1];
  if (steady_) {
    values_ = per_unknown * finer * finer;
    return;
  }
  const double values = std::pow(finer, space_axes_) *
                        (c10::multiply_integers(state_shape_) + family_->working_values());
  if (values > LibraryLimits::case_values) {
    throw reference.error(
        "refinements",
        std::format("refined {} times, one case needs {:.3g} numbers in memory, and the limit is "
                    "{} (2 GiB)",
                    finer, values, LibraryLimits::case_values),
        "give smaller `reference.refinements`, such as [1, 2]");
  }
  values_ = static_cast<int64_t>(values);
}

bool CaseReference::is_coarser_than_task() const {
  return steady_ && resolutions_[1] + 2 < std::ranges::max(state_shape_);
}

std::string CaseReference::summary() const {
  const auto both = [&](int64_t unit) {
    return std::format("{} and {}", unit * resolutions_[0], unit * resolutions_[1]);
  };
  if (steady_) return both(1) + " interior nodes";
  if (space_axes_ == 1 && !is_declared_) return both(family_->task_shape().front()) + " points";
  return both(1) + " times the task grid's resolution";
}

double CaseReference::seconds() const {
  constexpr double per_unknown = 1.5e-6;
  const double task_grid_solve = space_axes_ <= 1 ? 0.005 : 0.5;
  double sum = 0;
  for (const int64_t n : resolutions_) {
    sum += steady_ ? per_unknown * n * n
                   : task_grid_solve * time_refinement_ * std::pow(n, space_axes_ + 1);
  }
  return sum;
}

std::array<Tensor, 2> CaseReference::solve(const CaseInputs& inputs) const {
  if (!steady_) {
    return {family_->solve(inputs, resolutions_[0]), family_->solve(inputs, resolutions_[1])};
  }
  const std::vector<Tensor> both = steady_references(steady_->equation_of(inputs), resolutions_);
  return {both[0], both[1]};
}

}  // namespace residua
