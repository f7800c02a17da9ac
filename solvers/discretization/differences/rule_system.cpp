#include "solvers/discretization/differences/rule_system.hpp"

#include <algorithm>
#include <cmath>

namespace residua::differences {

RuleSystem::RuleSystem(const CompiledScheme& compiled, BoxGrid grid, Accuracy accuracy)
    : compiled_(compiled),
      grid_(std::move(grid)),
      components_(std::ssize(compiled.scheme.unknowns.components)),
      coordinates_(grid_.points(1).t().slice(0, 1)) {
  const Scheme& scheme = compiled.scheme;
  for (RowBlock& rows : row_blocks(scheme.unknowns, scheme.rules, compiled.named, grid_, 0,
                                   grid_.size() * components_, accuracy)) {
    const std::size_t r = rows.rule;
    const std::size_t values = rows.rows.size() * std::max<std::size_t>(rows.terms.size(), 1);
    terms_.resize(std::max(terms_.size(), values));
    blocks_.push_back({std::move(rows), compiled.kernels[r], scheme.rules[r].adds_rate});
    const int component = scheme.rules[r].component;
    if (!scheme.rules[r].rows && std::ranges::count(compiled.free_components, component) > 0) {
      blocks_.back().free_component = component;
    }
  }
  results_.resize(terms_.size());
  select_rows(RowSet::all);
  if (scheme.unknowns.marches) select_rows(RowSet::algebraic);
}

void RuleSystem::select_rows(RowSet set) {
  Part& chosen = part(set);
  chosen.numbers.assign(grid_.size() * components_, -1);
  for (std::size_t b = 0; b < blocks_.size(); ++b) {
    if (set == RowSet::algebraic && !blocks_[b].kernels.is_algebraic) continue;
    chosen.blocks.push_back(b);
    const RuleKernels& kernels = blocks_[b].kernels;
    if (!kernels.is_linear || kernels.slopes.varies()) chosen.has_fixed_jacobian = false;
    for (const PetscInt row : blocks_[b].rows) chosen.numbers[row] = 0;
  }
  const Tensor weights = grid_.weights();
  const double* weight = weights.const_data_ptr<double>();
  for (PetscInt row = 0; row < std::ssize(chosen.numbers); ++row) {
    if (chosen.numbers[row] < 0) continue;
    chosen.numbers[row] = static_cast<PetscInt>(chosen.rows.size());
    chosen.rows.push_back(row);
    chosen.weights.push_back(weight[row / components_]);
  }
}

std::vector<std::size_t> RuleSystem::rules_by_row() const {
  std::vector<std::size_t> rules(grid_.size() * components_);
  for (const Block& block : blocks_) {
    for (const PetscInt row : block.rows) rules[row] = block.rule;
  }
  return rules;
}

void RuleSystem::bind(const Parameters& parameters, const std::vector<Tensor>& columns) {
  const Scheme& scheme = compiled_.scheme;
  const Parameters all = with_spacings(parameters, scheme.unknowns, grid_);
  for (Block& block : blocks_) {
    const auto gather = [&](int axis, double* values) {
      const int64_t column = axis - std::ssize(scheme.axes);
      const double* source = column >= 0 ? columns[column].const_data_ptr<double>()
                                         : coordinates_.const_data_ptr<double>() +
                                               (axis - scheme.unknowns.space[0]) * grid_.size();
      for (const int64_t node : block.nodes) *values++ = source[node];
    };
    RuleKernels& kernels = block.kernels;
    kernels.residual.bind(all, std::ssize(block.rows), gather);
    kernels.slopes.bind(all, std::ssize(block.rows), gather);
    if (kernels.rate) kernels.rate->bind(all, std::ssize(block.rows), gather);
    block.free_factor = 0;
  }
}

const double* RuleSystem::evaluate(Kernel& kernel, const Block& block, const PlainInstant& at) {
  inputs_.clear();
  for (const DifferenceTerm& term : block.terms) {
    double* values = terms_.data() + inputs_.size() * block.rows.size();
    if (kernel.reads_input(inputs_.size())) term.apply(term.of_rate() ? at.rate : at.w, values);
    inputs_.push_back(values);
  }
  kernel(at.t, inputs_, results_.data());
  return results_.data();
}

double RuleSystem::mean_of(int component, const double* w) const {
  double sum = 0;
  const int64_t nodes = grid_.size();
  for (int64_t node = 0; node < nodes; ++node) sum += w[node * components_ + component];
  return sum / static_cast<double>(nodes);
}

void RuleSystem::residual(RowSet set, const PlainInstant& at, Values f) {
  const Part& chosen = part(set);
  for (const std::size_t b : chosen.blocks) {
    Block& block = blocks_[b];
    const double* value = evaluate(block.kernels.residual, block, at);
    const double free =
        block.free_component < 0 ? 0 : block.free_factor * mean_of(block.free_component, at.w);
    if (block.is_subtracted) {
      for (const PetscInt row : block.rows) f[chosen.numbers[row]] -= *value++;
    } else if (block.adds_rate && at.rate) {
      for (const PetscInt row : block.rows) f[chosen.numbers[row]] = *value++ + at.rate[row];
    } else {
      for (const PetscInt row : block.rows) f[chosen.numbers[row]] = *value++ + free;
    }
  }
}

void RuleSystem::rates(double t, ConstValues w, Values rate) {
  for (const PetscInt row : rows(RowSet::algebraic)) rate[row] = 0;
  for (Block& block : blocks_) {
    if (block.kernels.is_algebraic) continue;
    const double* value = evaluate(*block.kernels.rate, block, {t, w.data(), rate.data()});
    for (const PetscInt row : block.rows) rate[row] = *value++;
  }
}

void RuleSystem::make_matrix(Part& chosen) const {
  std::vector<PetscInt> is;
  std::vector<PetscInt> js;
  for (const std::size_t b : chosen.blocks) {
    for (const DifferenceTerm& term : blocks_[b].terms) {
      term.for_entries([&](int64_t i, int64_t column, double /*weight*/) {
        is.push_back(chosen.numbers[blocks_[b].rows[i]]);
        js.push_back(chosen.numbers[column]);
      });
    }
  }
  const bool is_banded = grid_.lines.size() < 2;
  chosen.matrix = std::make_unique<SparseMatrix>(
      std::ssize(chosen.rows), is, js,
      is_banded ? SparseMatrix::Order::natural : SparseMatrix::Order::dissection);
  for (std::size_t k = 0; k < js.size(); ++k) {
    if (js[k] >= 0) js[k] = chosen.matrix->slot_of(is[k], js[k]);
  }
  chosen.slots = std::move(js);
}

SparseMatrix& RuleSystem::linearise(RowSet set, const PlainInstant& at, double shift) {
  Part& chosen = part(set);
  if (!chosen.matrix) make_matrix(chosen);
  SparseMatrix& matrix = *chosen.matrix;
  const Values values = matrix.values();
  std::ranges::fill(values, 0);
  const PetscInt* slot = chosen.slots.data();
  for (const std::size_t b : chosen.blocks) {
    Block& block = blocks_[b];
    // dF_i/dw_k = sum over terms of (the rule's slope at point i) (the stencil's weight on w_k).
    const double* slope = evaluate(block.kernels.slopes, block, at);
    for (const DifferenceTerm& term : block.terms) {
      const double factor = (term.of_rate() ? shift : 1) * (block.is_subtracted ? -1 : 1);
      term.for_entries([&](int64_t i, int64_t /*column*/, double weight) {
        if (const PetscInt to = *slot++; to >= 0) values[to] += slope[i] * factor * weight;
      });
      slope += block.rows.size();
    }
    if (block.free_component >= 0) add_free_terms(block, chosen);
    if (!block.adds_rate) continue;
    for (const PetscInt row : block.rows) matrix.diagonal(chosen.numbers[row]) += shift;
  }
  return matrix;
}

void RuleSystem::add_free_terms(Block& block, const Part& chosen) const {
  SparseMatrix& matrix = *chosen.matrix;
  if (block.free_factor == 0) {
    // For a Laplacian the diagonal is 2.5 / h^2 along each line, and the least eigenvalue 10 / L^2.
    double least = HUGE_VAL;
    for (const PetscInt row : block.rows) {
      const double entry = matrix.diagonal(chosen.numbers[row]);
      if (std::abs(entry) < std::abs(least)) least = entry;
    }
    double stiffness = 0;
    double length = 0;
    for (const GridLine& line : grid_.lines) {
      stiffness += 2.5 / (line.spacing() * line.spacing());
      length = std::max(length, line.length());
    }
    block.free_factor = free_share * least / stiffness * 10 / (length * length);
  }
  for (const PetscInt row : block.rows) matrix.diagonal(chosen.numbers[row]) += block.free_factor;
}

double RuleSystem::norm(RowSet set, ConstValues w) const {
  const Part& chosen = part(set);
  const double* weight = chosen.weights.data();
  const int64_t size = std::ssize(w);
  double sum = 0;
  if (compiled_.free_components.empty()) {
#pragma omp simd reduction(+ : sum)
    for (int64_t i = 0; i < size; ++i) sum += weight[i] * w[i] * w[i];
    return std::sqrt(sum);
  }
  const int64_t nodes = grid_.size();
  for (int c = 0; c < components_; ++c) {
    const auto number = [&](int64_t node) { return chosen.numbers[node * components_ + c]; };
    double mean = 0;
    if (std::ranges::count(compiled_.free_components, c) > 0) {
      for (int64_t node = 0; node < nodes; ++node) mean += number(node) < 0 ? 0 : w[number(node)];
      mean /= static_cast<double>(nodes);
    }
    for (int64_t node = 0; node < nodes; ++node) {
      if (const PetscInt i = number(node); i >= 0) sum += weight[i] * (w[i] - mean) * (w[i] - mean);
    }
  }
  return std::sqrt(sum);
}

}  // namespace residua::differences
