#include "solvers/discretization/differences/v_cycle.hpp"

#include <algorithm>
#include <cstdlib>
#include <functional>

namespace residua::differences {

bool VCycle::suits(const BoxGrid& grid) {
  const auto is_even = [](const GridLine& line) { return line.places.empty(); };
  return grid.lines.size() == 2 && grid.size() > 400 && std::ranges::all_of(grid.lines, is_even);
}

VCycle::VCycle(const CompiledScheme& compiled, const BoxGrid& grid)
    : rules_(compiled, grid, Accuracy::second) {
  if (!suits(grid)) return;
  BoxGrid coarser = grid;
  for (GridLine& line : coarser.lines) {
    if (line.cells() >= 2 * least_points) line.points -= line.cells() / 2;
  }
  coarser_ = std::make_unique<VCycle>(compiled, coarser);
  average_ = GridMap::averaging(grid, coarser);
  link_to_coarser();
}

void VCycle::link_to_coarser() {
  const GridMap hats = GridMap::interpolating(coarser_->rules_.grid(), rules_.grid(), 2);
  const GridMap::Line& x = hats.lines()[0];
  const GridMap::Line& y = hats.lines()[1];
  const int64_t size = std::ssize(rules_.rows(RowSet::all));
  const int64_t components = size / rules_.grid().size();
  // Rows differ in scale from rule to rule, so a coarse row is the mean of those of its own rule.
  const std::vector<std::size_t> fine_rules = rules_.rules_by_row();
  const std::vector<std::size_t> coarse_rules = coarser_->rules_.rules_by_row();
  std::vector<float> sums(coarse_rules.size());
  for (PetscInt row = 0; row < size; ++row) {
    const auto [i, j] = std::div(row / components, std::ssize(y.starts) - 1);
    for (int64_t k = x.starts[i]; k < x.starts[i + 1]; ++k) {
      for (int64_t l = y.starts[j]; l < y.starts[j + 1]; ++l) {
        const auto coarse = static_cast<PetscInt>(
            (x.sources[k] * y.from_points + y.sources[l]) * components + row % components);
        const auto weight = static_cast<float>(x.weights[k] * y.weights[l]);
        links_.push_back(
            {row, coarse, weight, fine_rules[row] == coarse_rules[coarse] ? weight : 0});
        sums[coarse] += links_.back().restricts;
      }
    }
  }
  for (Link& link : links_) {
    if (link.restricts != 0) link.restricts /= sums[link.coarse];
  }
  left_.resize(size);
  smoothed_.resize(size);
  coarse_load_.resize(sums.size());
  coarse_solution_.resize(sums.size());
}

void VCycle::bind(const Parameters& parameters, const std::vector<Tensor>& columns) {
  rules_.bind(parameters, columns);
  if (!coarser_) return;
  std::vector<Tensor> averages(columns.size());
  std::ranges::transform(columns, averages.begin(), std::cref(average_));
  coarser_->bind(parameters, averages);
}

bool VCycle::linearise(const PlainInstant& at, double shift) {
  matrix_ = &rules_.linearise(RowSet::all, at, shift);
  if (!coarser_) return matrix_->factor();
  const auto averaged = [&](const double* values) {
    if (!values || rules_.has_fixed_jacobian(RowSet::all)) return Tensor();
    const int64_t components = std::ssize(rules_.compiled().scheme.unknowns.components);
    return average_(
        at::from_blob(const_cast<double*>(values), rules_.grid().shape(components), at::kDouble));
  };
  const auto data_of = [](const Tensor& values) {
    return values.defined() ? values.const_data_ptr<double>() : nullptr;
  };
  const Tensor w = averaged(at.w);
  const Tensor rate = averaged(at.rate);
  return matrix_->factor_incompletely() &&
         coarser_->linearise({at.t, data_of(w), data_of(rate)}, shift);
}

void VCycle::apply(ConstValues b, Values x) {
  matrix_->solve(b, x);
  if (!coarser_) return;
  matrix_->subtract_product(b, x, left_);
  std::ranges::fill(coarse_load_, 0);
  for (const Link& link : links_) coarse_load_[link.coarse] += link.restricts * left_[link.fine];
  coarser_->apply(coarse_load_, coarse_solution_);
  for (const Link& link : links_) x[link.fine] += link.prolongs * coarse_solution_[link.coarse];
  matrix_->subtract_product(b, x, left_);
  matrix_->solve(left_, smoothed_);
  for (std::size_t i = 0; i < x.size(); ++i) x[i] += smoothed_[i];
}

}  // namespace residua::differences
