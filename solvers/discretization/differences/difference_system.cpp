#include "solvers/discretization/differences/difference_system.hpp"

#include <algorithm>

namespace residua::differences {

DifferenceSystem::DifferenceSystem(const Scheme& scheme, const std::vector<Rule>& rules,
                                   const BoxGrid& grid, MPI_Comm comm)
    : DiscreteSystem(Partition(grid.size(), std::ssize(scheme.unknowns.components), comm),
                     grid.weights(std::ssize(scheme.unknowns.components))),
      grid_(grid),
      unknowns_(scheme.unknowns) {
  const Parameters parameters = with_spacings(scheme.parameters, unknowns_, grid);
  // A derivative whose coefficient is zero may have no component.
  std::vector<std::vector<Derivative>> active;
  active.reserve(rules.size());
  for (const Rule& rule : rules) active.push_back(active_derivatives(rule.residual, parameters));

  Tensor points = grid.points(unknowns_.marches ? 1 : 0).t();
  if (scheme.columns.defined()) {
    points = at::cat({points, scheme.columns.reshape({grid.size(), scheme.columns.size(-1)}).t()});
  }
  for (RowBlock& block : row_blocks(unknowns_, rules, active, grid, rows().first(), rows().end())) {
    const Rule& rule = rules[block.rule];
    const Expression residual = block.is_subtracted ? 0 - rule.residual : rule.residual;
    std::vector<Derivative> idle;
    std::ranges::set_difference(residual.derivatives(), active[block.rule],
                                std::back_inserter(idle));
    std::vector<Expression> slopes;
    for (const Derivative& derivative : active[block.rule]) {
      slopes.push_back(residual.partial(derivative));
      if (residual.branches_on(derivative)) is_linear_ = false;
    }
    const Tensor own = points.index_select(1, at::tensor(block.nodes, at::kLong)).t();
    blocks_.push_back({std::move(block), Program({residual}, parameters, idle),
                       Program(slopes, parameters, idle), rule.adds_rate, own});
    if (!blocks_.back().slopes.derivatives().empty()) is_linear_ = false;
  }
}

std::vector<Tensor> DifferenceSystem::evaluate(const Program& program, const Block& block,
                                               const Instant& at) const {
  const int64_t count = std::ssize(block.rows);
  if (unknowns_.marches) std::fill_n(block.points.data_ptr<double>(), count, at.t);
  const std::vector<Derivative>& named = block.residual.derivatives();
  std::vector<Tensor> values;
  for (const Derivative& derivative : program.derivatives()) {
    const DifferenceTerm& term = block.terms[std::ranges::find(named, derivative) - named.begin()];
    auto* value = values.emplace_back(at::empty({count}, at::kDouble)).data_ptr<double>();
    const Tensor& source = term.of_rate() ? at.rate : at.w;
    term.apply(source.defined() ? source.const_data_ptr<double>() : nullptr, value);
  }
  return program(block.points, values);
}

Tensor DifferenceSystem::algebraic_rows() const {
  Tensor marks = DiscreteSystem::algebraic_rows();
  for (const Block& block : blocks_) {
    if (block.adds_rate || std::ranges::any_of(block.terms, &DifferenceTerm::of_rate)) continue;
    for (const PetscInt row : block.rows) marks.data_ptr<double>()[row - rows().first()] = 1;
  }
  return marks;
}

Tensor DifferenceSystem::residual(const Instant& at) {
  Tensor f = at::zeros({rows().end() - rows().first()}, at::kDouble);
  const Values own = span_of(f);
  const int64_t first = rows().first();
  for (const Block& block : blocks_) {
    const Tensor values = evaluate(block.residual, block, at)[0];
    const auto value = values.accessor<double, 1>();
    const double* rate =
        block.adds_rate && at.rate.defined() ? at.rate.const_data_ptr<double>() : nullptr;
    for (int64_t i = 0; const PetscInt row : block.rows) {
      own[row - first] += value[i++] + (rate ? rate[row] : 0);
    }
  }
  return f;
}

Matrix DifferenceSystem::make_matrix() {
  // In the order in which `linearise` lists the values.
  std::vector<PetscInt> is;
  std::vector<PetscInt> js;
  for (const Block& block : blocks_) {
    is.insert(is.end(), block.rows.begin(), block.rows.end());
    js.insert(js.end(), block.rows.begin(), block.rows.end());
    for (const DifferenceTerm& term : block.terms) {
      term.for_entries([&](int64_t i, int64_t column, double /*weight*/) {
        is.push_back(block.rows[i]);
        js.push_back(static_cast<PetscInt>(column));
      });
    }
  }
  return rows().matrix_with(std::move(is), std::move(js));
}

void DifferenceSystem::linearise(const Instant& at, double shift, Mat matrix) {
  std::vector<double> values;
  for (const Block& block : blocks_) {
    values.insert(values.end(), block.rows.size(), block.adds_rate ? shift : 0);
    // dF_i/dw_k = sum over terms of (the rule's slope at point i) (the stencil's weight on w_k).
    const std::vector<Tensor> slopes = evaluate(block.slopes, block, at);
    for (std::size_t d = 0; d < block.terms.size(); ++d) {
      const auto slope = slopes[d].accessor<double, 1>();
      const double factor = block.terms[d].of_rate() ? shift : 1;
      block.terms[d].for_entries([&](int64_t i, int64_t /*column*/, double weight) {
        values.push_back(slope[i] * factor * weight);
      });
    }
  }
  check(MatSetValuesCOO(matrix, values.data(), INSERT_VALUES));
}

}  // namespace residua::differences
