#include "solvers/discretization/differences/difference_system.hpp"

#include <algorithm>
#include <map>

namespace residua::differences {

DifferenceSystem::DifferenceSystem(const Scheme& scheme, const std::vector<Rule>& rules,
                                   const BoxGrid& grid, MPI_Comm comm)
    : DiscreteSystem(Partition(grid.size(), std::ssize(scheme.unknowns.components), comm),
                     grid.weights(std::ssize(scheme.unknowns.components))),
      grid_(grid),
      unknowns_(scheme.unknowns) {
  Parameters parameters = scheme.parameters;
  for (std::size_t k = 0; k < unknowns_.space.size(); ++k) {
    parameters[spacing_parameter(unknowns_.space[k])] = grid.lines[k].spacing();
  }
  for (const Rule& rule : rules) blocks_.push_back(compile(rule, parameters));
  assign_rows(rules, parameters);

  Tensor points = grid.points(unknowns_.marches ? 1 : 0).t();
  if (scheme.columns.defined()) {
    points = at::cat({points, scheme.columns.reshape({grid.size(), scheme.columns.size(-1)}).t()});
  }
  for (Block& block : blocks_) {
    std::vector<int64_t> indices(block.nodes.size());
    std::ranges::transform(block.nodes, indices.begin(),
                           [&](const Node& n) { return index_of(n); });
    block.points = points.index_select(1, at::tensor(indices, at::kLong)).t();
    for (const Derivative& derivative : block.residual.derivatives()) {
      block.terms.push_back(make_term(derivative, block.nodes, block.closure));
    }
  }
  std::erase_if(blocks_, [](const Block& block) { return block.rows.empty(); });
}

DifferenceSystem::Block DifferenceSystem::compile(const Rule& rule, const Parameters& parameters) {
  // A derivative whose coefficient is zero may have no component.
  const std::vector<Derivative> active = active_derivatives(rule.residual, parameters);
  std::vector<Derivative> idle;
  std::ranges::set_difference(rule.residual.derivatives(), active, std::back_inserter(idle));
  std::vector<Expression> slopes;
  for (const Derivative& derivative : active) {
    slopes.push_back(rule.residual.partial(derivative));
    if (rule.residual.branches_on(derivative)) is_linear_ = false;
  }
  Block block{.residual = Program({rule.residual}, parameters, idle),
              .slopes = Program(slopes, parameters, idle),
              .adds_rate = rule.adds_rate,
              .closure = rule.place ? Closure::full : Closure::stable};
  if (!block.slopes.derivatives().empty()) is_linear_ = false;
  return block;
}

void DifferenceSystem::assign_rows(const std::vector<Rule>& rules, const Parameters& parameters) {
  const auto line_of = [&](const Side& side) { return side.axis - unknowns_.space[0]; };
  const auto number_of = [&](const Layer& layer) {
    const GridLine& line = grid_.lines[line_of(layer.side)];
    const int64_t end = layer.cut ? line.breaks[*layer.cut] : layer.side.at_max ? line.points : 0;
    return layer.side.at_max ? end - 1 - layer.depth : end + layer.depth;
  };
  const int64_t components = std::ssize(unknowns_.components);
  for (int64_t row = rows().first(); row < rows().end(); ++row) {
    Node node{};
    for (int64_t k = std::ssize(grid_.lines) - 1, rest = row / components; k >= 0; --k) {
      node[k] = rest % grid_.lines[k].points;
      rest /= grid_.lines[k].points;
    }
    // The last rule that covers a row fills it.
    const auto rule = std::find_if(rules.rbegin(), rules.rend(), [&](const Rule& r) {
      return r.component == row % components &&
             (!r.rows || node[line_of(r.rows->side)] == number_of(*r.rows));
    });
    if (rule->place) node[line_of(rule->place->side)] = number_of(*rule->place);
    Block& block = blocks_[rules.rend() - rule - 1];
    block.rows.push_back(static_cast<PetscInt>(row));
    block.nodes.push_back(node);
  }
  for (std::size_t r = 0; r < rules.size(); ++r) {
    if (!rules[r].across) continue;
    Rule subtracted = rules[r];
    subtracted.residual = 0 - subtracted.residual;
    Block other = compile(subtracted, parameters);
    other.rows = blocks_[r].rows;
    other.nodes = blocks_[r].nodes;
    for (Node& node : other.nodes)
      node[line_of(subtracted.across->side)] = number_of(*subtracted.across);
    blocks_.push_back(std::move(other));
  }
}

int64_t DifferenceSystem::index_of(const Node& node) const {
  int64_t index = 0;
  for (std::size_t k = 0; k < grid_.lines.size(); ++k) {
    const int64_t points = grid_.lines[k].points;
    index = index * points + (node[k] + (node[k] < 0 ? points : node[k] < points ? 0 : -points));
  }
  return index;
}

DifferenceSystem::Term DifferenceSystem::make_term(const Derivative& derivative,
                                                   const std::vector<Node>& nodes,
                                                   Closure closure) const {
  const auto column = [&, component = unknowns_.component_of(derivative)](const Node& node) {
    return static_cast<PetscInt>(index_of(node) * std::ssize(unknowns_.components) + component);
  };
  Term term{.of_rate = unknowns_.is_rate(derivative)};
  std::vector<std::map<int64_t, Stencil>> known(grid_.lines.size());
  // The product of the stencils along the lines from k on.
  const auto add = [&](const auto& self, Node node, std::size_t k, double weight) {
    if (k == known.size()) {
      term.columns.push_back(column(node));
      term.weights.push_back(weight);
      return;
    }
    const auto [entry, is_new] = known[k].try_emplace(node[k]);
    const int order = derivative.orders[unknowns_.space[k]];
    if (is_new) entry->second = difference(grid_.lines[k], node[k], order, closure);
    node[k] = entry->second.first;
    for (const double factor : entry->second.weights) {
      self(self, node, k + 1, weight * factor);
      ++node[k];
    }
  };
  const bool is_value = total_order(derivative.orders) == unknowns_.time_order(derivative);
  for (const Node& node : nodes) {
    add(add, node, 0, 1);
    term.starts.push_back(std::ssize(term.columns));
    if (!is_value) term.centres.push_back(column(node));
  }
  return term;
}

std::vector<Tensor> DifferenceSystem::evaluate(const Program& program, const Block& block,
                                               const Instant& at) const {
  const int64_t count = std::ssize(block.rows);
  if (unknowns_.marches) std::fill_n(block.points.data_ptr<double>(), count, at.t);
  const std::vector<Derivative>& named = block.residual.derivatives();
  std::vector<Tensor> values;
  for (const Derivative& derivative : program.derivatives()) {
    const Term& term = block.terms[std::ranges::find(named, derivative) - named.begin()];
    auto* value = values.emplace_back(at::empty({count}, at::kDouble)).data_ptr<double>();
    if (term.of_rate && !at.rate.defined()) {
      std::fill_n(value, count, 0);
      continue;
    }
    const double* source = (term.of_rate ? at.rate : at.w).const_data_ptr<double>();
    for (int64_t i = 0; i < count; ++i) {
      const double centre = term.centres.empty() ? 0 : source[term.centres[i]];
      double sum = 0;
      for (int64_t k = term.starts[i]; k < term.starts[i + 1]; ++k) {
        sum += term.weights[k] * (source[term.columns[k]] - centre);
      }
      value[i] = sum;
    }
  }
  return program(block.points, values);
}

Tensor DifferenceSystem::algebraic_rows() const {
  Tensor marks = DiscreteSystem::algebraic_rows();
  for (const Block& block : blocks_) {
    if (block.adds_rate || std::ranges::any_of(block.terms, &Term::of_rate)) continue;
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
    for (const Term& term : block.terms) {
      for (std::size_t i = 0; i < block.rows.size(); ++i) {
        is.insert(is.end(), term.starts[i + 1] - term.starts[i], block.rows[i]);
      }
      js.insert(js.end(), term.columns.begin(), term.columns.end());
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
      const Term& term = block.terms[d];
      const auto slope = slopes[d].accessor<double, 1>();
      for (int64_t i = 0; i < std::ssize(block.rows); ++i) {
        const double factor = slope[i] * (term.of_rate ? shift : 1);
        for (int64_t k = term.starts[i]; k < term.starts[i + 1]; ++k) {
          values.push_back(factor * term.weights[k]);
        }
      }
    }
  }
  check(MatSetValuesCOO(matrix, values.data(), INSERT_VALUES));
}

}  // namespace residua::differences
