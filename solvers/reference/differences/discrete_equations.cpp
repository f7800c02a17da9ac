#include "solvers/reference/differences/discrete_equations.hpp"

#include <petscmat.h>

#include <algorithm>
#include <map>

namespace residua::differences {
namespace {

int line_of(const Unknowns& unknowns, const Side& side) { return side.axis - unknowns.space[0]; }

/// A layer's number along its line.
int position(const Mesh& mesh, const Unknowns& unknowns, const Layer& layer) {
  return layer.side.at_max ? mesh.cells(line_of(unknowns, layer.side)) - layer.depth : layer.depth;
}

/// The rule that fills a row: the last that covers it.
std::size_t rule_at(const std::vector<Rule>& rules, const Unknowns& unknowns, const Mesh& mesh,
                    const Node& node, int component) {
  const auto covers = [&](const Rule& rule) {
    return rule.component == component && (!rule.rows || node[line_of(unknowns, rule.rows->side)] ==
                                                             position(mesh, unknowns, *rule.rows));
  };
  return rules.rend() - std::find_if(rules.rbegin(), rules.rend(), covers) - 1;
}

/// Shape: [nodes, axes + columns]. The time, if it marches, is left to be filled in.
Tensor points_of(const std::vector<Node>& nodes, const Scheme& scheme, const Mesh& mesh) {
  const int64_t axes = std::ssize(scheme.axes);
  const int64_t columns = scheme.columns.defined() ? scheme.columns.size(2) : 0;
  Tensor points = at::zeros({axes + columns, std::ssize(nodes)}, at::kDouble);
  auto entry = points.accessor<double, 2>();
  for (int k = 0; k < std::ssize(scheme.unknowns.space); ++k) {
    const int a = scheme.unknowns.space[k];
    const Axis& axis = scheme.axes[a];
    for (int64_t i = 0; i < std::ssize(nodes); ++i) {
      entry[a][i] = std::lerp(axis.min, axis.max, static_cast<double>(nodes[i][k]) / mesh.cells(k));
    }
  }
  for (int64_t c = 0; c < columns; ++c) {
    const auto given = scheme.columns.accessor<double, 3>();
    for (int64_t i = 0; i < std::ssize(nodes); ++i) {
      entry[axes + c][i] = given[nodes[i][0]][nodes[i][1]][c];
    }
  }
  return points.t();
}

}  // namespace

DiscreteEquations::DiscreteEquations(const Scheme& scheme, const std::vector<Rule>& rules,
                                     const Mesh& mesh)
    : mesh_(mesh), unknowns_(scheme.unknowns) {
  Parameters parameters = scheme.parameters;
  for (std::size_t k = 0; k < unknowns_.space.size(); ++k) {
    parameters[spacing_parameter(unknowns_.space[k])] = mesh.lines()[k].spacing;
  }
  for (const Rule& rule : rules) {
    // A derivative whose coefficient is zero may have no component.
    const std::vector<Derivative> active = active_derivatives(rule.residual, parameters);
    std::vector<Derivative> idle;
    std::ranges::set_difference(rule.residual.derivatives(), active, std::back_inserter(idle));
    std::vector<Expression> slopes;
    for (const Derivative& derivative : active) {
      slopes.push_back(rule.residual.partial(derivative));
      if (rule.residual.branches_on(derivative)) is_linear_ = false;
    }
    blocks_.push_back({.residual = Program({rule.residual}, parameters, idle),
                       .slopes = Program(slopes, parameters, idle),
                       .adds_rate = rule.adds_rate});
    if (!blocks_.back().slopes.derivatives().empty()) is_linear_ = false;
  }

  std::vector<std::vector<Node>> nodes(rules.size());
  PetscInt row = 0;
  for (const Node& node : mesh.owned_nodes()) {
    for (int component = 0; component < std::ssize(unknowns_.components); ++component) {
      const std::size_t r = rule_at(rules, unknowns_, mesh, node, component);
      blocks_[r].rows.push_back(row++);
      blocks_[r].ghosted_rows.push_back(mesh.ghosted_index(node, component));
      nodes[r].push_back(node);
      if (const auto& side = rules[r].side) {
        nodes[r].back()[line_of(unknowns_, *side)] = position(mesh, unknowns_, {*side});
      }
    }
  }
  for (std::size_t r = 0; r < rules.size(); ++r) {
    blocks_[r].points = points_of(nodes[r], scheme, mesh);
    for (const Derivative& derivative : blocks_[r].residual.derivatives()) {
      blocks_[r].terms.push_back(
          make_term(derivative, nodes[r], rules[r].side ? Closure::full : Closure::stable));
    }
  }
  std::erase_if(blocks_, [](const Block& block) { return block.rows.empty(); });
  check(DMCreateLocalVector(mesh.dm(), ghosted_.put()));
}

DiscreteEquations::Term DiscreteEquations::make_term(const Derivative& derivative,
                                                     const std::vector<Node>& nodes,
                                                     Closure closure) const {
  std::array<int, 2> orders{};
  for (std::size_t k = 0; k < unknowns_.space.size(); ++k) {
    orders.at(k) = derivative.orders[unknowns_.space[k]];
  }
  std::array<std::map<int, Stencil>, 2> known;
  const auto stencil = [&](int k, const Node& node) -> const Stencil& {
    const auto [entry, is_new] = known[k].try_emplace(node[k]);
    if (is_new) entry->second = difference(mesh_.lines()[k], node[k], orders[k], closure);
    return entry->second;
  };

  const int component = unknowns_.component_of(derivative);
  Term term{.of_rate = unknowns_.is_rate(derivative)};
  for (const Node& node : nodes) {
    const Stencil& a = stencil(0, node);
    const Stencil& b = stencil(1, node);
    for (int i = 0; i < std::ssize(a.weights); ++i) {
      for (int j = 0; j < std::ssize(b.weights); ++j) {
        term.columns.push_back(mesh_.ghosted_index({a.first + i, b.first + j}, component));
        term.weights.push_back(a.weights[i] * b.weights[j]);
      }
    }
    term.starts.push_back(std::ssize(term.columns));
    if (orders[0] + orders[1] > 0) term.centres.push_back(mesh_.ghosted_index(node, component));
  }
  return term;
}

void DiscreteEquations::load(Vec w, Vec rate) {
  const auto with_ghosts = [&](Vec from, std::vector<double>& to) {
    PetscInt size = 0;
    const double* entries = nullptr;
    check(DMGlobalToLocal(mesh_.dm(), from, INSERT_VALUES, ghosted_.get()));
    check(VecGetLocalSize(ghosted_.get(), &size));
    check(VecGetArrayRead(ghosted_.get(), &entries));
    to.assign(entries, entries + size);
    check(VecRestoreArrayRead(ghosted_.get(), &entries));
  };
  with_ghosts(w, state_);
  if (rate) {
    with_ghosts(rate, rate_);
  } else {
    rate_.assign(state_.size(), 0);
  }
}

std::vector<Tensor> DiscreteEquations::evaluate(const Program& program, Block& block,
                                                double t) const {
  const int64_t count = std::ssize(block.rows);
  if (unknowns_.marches) std::fill_n(block.points.data_ptr<double>(), count, t);
  const std::vector<Derivative>& named = block.residual.derivatives();
  std::vector<Tensor> values;
  for (const Derivative& derivative : program.derivatives()) {
    const Term& term = block.terms[std::ranges::find(named, derivative) - named.begin()];
    const std::vector<double>& source = term.of_rate ? rate_ : state_;
    auto* value = values.emplace_back(at::empty({count}, at::kDouble)).data_ptr<double>();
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

Vector DiscreteEquations::algebraic_rows() const {
  Vector marks = mesh_.make_vector();
  double* entries = nullptr;
  check(VecGetArrayWrite(marks.get(), &entries));
  for (const Block& block : blocks_) {
    const bool has_rate = block.adds_rate || std::ranges::any_of(block.terms, &Term::of_rate);
    for (const PetscInt row : block.rows) entries[row] = has_rate ? 0 : 1;
  }
  check(VecRestoreArrayWrite(marks.get(), &entries));
  return marks;
}

void DiscreteEquations::residual(double t, Vec w, Vec rate, Vec f) {
  load(w, rate);
  double* entries = nullptr;
  check(VecGetArrayWrite(f, &entries));
  for (Block& block : blocks_) {
    const Tensor values = evaluate(block.residual, block, t)[0];
    const auto value = values.accessor<double, 1>();
    for (int64_t i = 0; i < std::ssize(block.rows); ++i) {
      entries[block.rows[i]] = value[i] + (block.adds_rate ? rate_[block.ghosted_rows[i]] : 0);
    }
  }
  check(VecRestoreArrayWrite(f, &entries));
}

Matrix DiscreteEquations::make_matrix() const {
  // In the order in which `jacobian` lists the values. PETSc adds up repeated entries.
  std::vector<PetscInt> rows;
  std::vector<PetscInt> columns;
  PetscInt size = 0;
  for (const Block& block : blocks_) {
    size += std::ssize(block.rows);
    rows.insert(rows.end(), block.ghosted_rows.begin(), block.ghosted_rows.end());
    columns.insert(columns.end(), block.ghosted_rows.begin(), block.ghosted_rows.end());
    for (const Term& term : block.terms) {
      for (std::size_t i = 0; i < block.rows.size(); ++i) {
        rows.insert(rows.end(), term.starts[i + 1] - term.starts[i], block.ghosted_rows[i]);
      }
      columns.insert(columns.end(), term.columns.begin(), term.columns.end());
    }
  }
  ISLocalToGlobalMapping numbering = nullptr;
  check(DMGetLocalToGlobalMapping(mesh_.dm(), &numbering));
  Matrix matrix;
  check(MatCreate(mesh_.comm(), matrix.put()));
  check(MatSetSizes(matrix.get(), size, size, PETSC_DETERMINE, PETSC_DETERMINE));
  check(MatSetType(matrix.get(), MATAIJ));
  check(MatSetLocalToGlobalMapping(matrix.get(), numbering, numbering));
  check(MatSetPreallocationCOOLocal(matrix.get(), std::ssize(rows), rows.data(), columns.data()));
  return matrix;
}

void DiscreteEquations::jacobian(double t, Vec w, Vec rate, double shift, Mat matrix) {
  load(w, rate);
  std::vector<double> values;
  for (Block& block : blocks_) {
    values.insert(values.end(), block.rows.size(), block.adds_rate ? shift : 0);
    // dF_i/dw_k = sum over terms of (the rule's slope at point i) (the stencil's weight on w_k).
    const std::vector<Tensor> slopes = evaluate(block.slopes, block, t);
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
