#include "solvers/discretization/elements/element_system.hpp"

#include <algorithm>
#include <format>

#include "core/random.hpp"

namespace residua::elements {
namespace {

std::vector<PetscInt> petsc_indices(const std::vector<Tensor>& parts) {
  std::vector<PetscInt> all;
  for (const Tensor& part : parts) {
    const Tensor packed = part.contiguous();
    const auto* first = packed.const_data_ptr<int64_t>();
    all.insert(all.end(), first, first + packed.numel());
  }
  return all;
}

Tensor random_signs(int64_t count) { return (RandomStream(0).uniform({count}) - 0.5).sign(); }

}  // namespace

ElementSystem::ElementSystem(const ElementSpace& space, MPI_Comm comm, Equations equations)
    : DiscreteSystem(Partition(space.size(), 1, comm), at::ones({space.size()}, at::kDouble)),
      space_(space),
      is_linear_(space.form().is_linear() || equations == Equations::initial_projection) {
  const WeakForm& form = space.form();
  const auto components = static_cast<int>(form.components().size());
  const Tensor is_own = at::zeros({space.mesh().size()}, at::kBool);
  for (int c = 0; c < components; ++c) {
    const Tensor unknowns = space.unknowns_of(c).take(space.nodes_of(c).cells);
    is_own.logical_or_((unknowns >= rows().first()).logical_and(unknowns < rows().end()).any(1));
  }
  const bool projects = equations == Equations::initial_projection;
  integrals_.emplace_back(space, projects ? form.initial_terms() : form.cell_terms(),
                          is_own.nonzero().flatten());
  const auto pieces = projects ? std::vector<BoundaryPiece>() : boundary_pieces(form, space.mesh());
  boundary_.emplace(space, pieces);
  if (projects) return;

  for (const BoundaryPiece& piece : pieces) {
    if (piece.form.terms.empty()) continue;
    integrals_.emplace_back(space, piece.form.terms, piece.cells, piece.facets);
  }
  for (int c = 1; c < components; ++c) {
    if (total_order(form.components()[c].derivative.orders) == 0) continue;
    values_ = at::cat({values_, indicator_of(c - 1).nonzero().flatten()});
    rates_ = at::cat({rates_, indicator_of(c).nonzero().flatten()});
  }
  find_gauges(pieces);
}

Tensor ElementSystem::indicator_of(int component) const {
  return at::zeros({rows().size()}, at::kDouble).index_fill_(0, space_.unknowns_of(component), 1);
}

bool ElementSystem::has_free_constant(int component, const std::vector<BoundaryPiece>& pieces) {
  const WeakForm& form = space_.form();
  if (!form.ignores_constant(component)) return false;
  const Tensor ones = indicator_of(component);
  if (form.components()[component].is_pressure) {
    // Its terms in cells and on facets may cancel, which only their values show.
    const Tensor base = at::ones_like(ones);
    const double t = form.problem().axes.front().min;
    const auto response = [&](const Tensor& change) {
      const Tensor all = at::zeros_like(ones);
      own_rows(all).copy_(residual({t, base + change}) - residual({t, base}));
      return rows().share(all).norm().item<double>();
    };
    return response(ones) < 1e-6 * response(ones * random_signs(rows().size()));
  }
  const auto names_it = [&](const WeakTerm& term) {
    return std::ranges::binary_search(term.coefficient.derivatives(),
                                      form.components()[component].derivative);
  };
  return std::ranges::none_of(pieces, [&](const BoundaryPiece& piece) {
    return std::ranges::any_of(piece.form.essential, names_it) ||
           std::ranges::any_of(piece.form.terms, names_it);
  });
}

void ElementSystem::find_gauges(const std::vector<BoundaryPiece>& pieces) {
  const WeakForm& form = space_.form();
  const auto largest = space_.mesh().volumes().argmax().item<int64_t>();
  for (int c = 0; c < std::ssize(form.components()); ++c) {
    const Derivative& value = form.components()[c].derivative;
    std::vector<Integral> excesses;
    for (const BoundaryPiece& piece : pieces) {
      for (const WeakTerm& term : piece.form.gauges) {
        if (term.test.component != c) continue;
        excesses.emplace_back(space_, std::vector{term}, piece.cells, piece.facets);
      }
    }
    if (!has_free_constant(c, pieces)) {
      if (excesses.empty()) continue;
      throw NotCovered(std::format(
          "{} is given beside the whole velocity on one side, although another side determines it",
          form.problem().fields[value.field]));
    }
    if (excesses.empty()) {
      excesses.emplace_back(space_, std::vector<WeakTerm>{{{c}, Expression::of(value)}},
                            at::arange(space_.mesh().size()));
    }
    const Tensor row = space_.unknowns_of(c).take(space_.nodes_of(c).cells[largest][0]);
    gauges_.push_back({c, row.item<int64_t>(), std::move(excesses)});
  }
}

Tensor ElementSystem::equations_at(const Instant& at) {
  Tensor f = at::zeros({rows().size()}, at::kDouble);
  for (Integral& integral : integrals_) integral.add_to(f, at);
  if (values_.numel() == 0) return f;
  const Tensor rates = at.w.take(rates_);
  return f.index_copy_(0, values_, at.rate.defined() ? at.rate.take(values_) - rates : -rates);
}

Tensor ElementSystem::residual(const Instant& at) {
  const Tensor f = equations_at(at);
  boundary_->apply(f, at);
  for (const Gauge& gauge : gauges_) span_of(f)[gauge.row] = span_of(at.w)[gauge.row];
  return own_rows(f);
}

Matrix ElementSystem::make_matrix() {
  std::vector<SparsePattern> equations;
  for (const Integral& integral : integrals_) integral.add_pattern(equations);
  equations.push_back({values_, values_});
  equations.push_back({values_, rates_});
  const Tensor all = at::arange(rows().size());
  const Tensor is_gauge = at::zeros({rows().size()}, at::kBool);
  for (const Gauge& gauge : gauges_) is_gauge[gauge.row] = true;

  // In the order of `linearise`. PETSc passes over entries in row -1.
  std::vector<SparsePattern> patterns = equations;
  const Tensor kept = all.masked_fill(boundary_->is_replaced().logical_or(is_gauge), -1);
  for (SparsePattern& pattern : patterns) pattern.rows = kept.take(pattern.rows);
  copied_entries_.clear();
  for (const auto& [to, from, weights] : boundary_->mixings()) {
    const Tensor places = at::full_like(all, -1).index_copy_(0, from, at::arange(from.numel()));
    for (const SparsePattern& pattern : equations) {
      const Tensor place = places.take(pattern.rows);
      const Tensor copied = (place >= 0).nonzero().flatten();
      patterns.push_back({to.take(place.take(copied)), pattern.columns.take(copied)});
      copied_entries_.emplace_back(copied, weights.take(place.take(copied)));
    }
  }
  boundary_->add_pattern(patterns);
  patterns.push_back({all, all});

  std::vector<Tensor> own;
  std::vector<Tensor> columns;
  for (const SparsePattern& pattern : patterns) {
    const Tensor& row = pattern.rows;
    own.push_back(row.masked_fill((row < rows().first()).logical_or(row >= rows().end()), -1));
    columns.push_back(pattern.columns);
  }
  Matrix matrix = rows().matrix_with(petsc_indices(own), petsc_indices(columns));
  check(MatSetOption(matrix.get(), MAT_KEEP_NONZERO_PATTERN, PETSC_TRUE));
  return matrix;
}

void ElementSystem::linearise(const Instant& at, double shift, Mat matrix) {
  std::vector<Tensor> entries;
  for (Integral& integral : integrals_) integral.add_entries(entries, at, shift);
  entries.push_back(at::full({values_.numel()}, shift, at::kDouble));
  entries.push_back(at::full({values_.numel()}, -1, at::kDouble));
  const std::size_t blocks = entries.size();
  for (std::size_t k = 0; const auto& [copied, weights] : copied_entries_) {
    entries.push_back(entries[k++ % blocks].take(copied) * weights);
  }
  boundary_->add_entries(entries, at);
  entries.push_back(at::zeros({rows().size()}, at::kDouble));
  for (const Gauge& gauge : gauges_) entries.back()[gauge.row] = 1;
  const Tensor all = at::cat(entries);
  check(MatSetValuesCOO(matrix, all.const_data_ptr<double>(), INSERT_VALUES));
}

void ElementSystem::choose_solver(KSP krylov, Mat /*matrix*/) { use_direct_solves(krylov); }

Tensor ElementSystem::algebraic_rows() const {
  const Tensor flags = boundary_->is_replaced().to(at::kDouble);
  for (int c = 0; const Component& component : space_.form().components()) {
    if (!component.has_rate) flags.index_fill_(0, space_.unknowns_of(c), 1);
    ++c;
  }
  return own_rows(flags);
}

void ElementSystem::scale_diffusion(double scale) {
  Parameters parameters = space_.form().problem().parameters;
  parameters[WeakForm::diffusion_scale] = scale;
  for (Integral& integral : integrals_) integral.bind(parameters);
}

Tensor ElementSystem::gauged(const Instant& at) {
  Tensor w = at.w;
  for (Gauge& gauge : gauges_) {
    // The test functions add up to one.
    const auto excess_of = [&](const Tensor& state) {
      const Tensor f = at::zeros_like(state);
      for (Integral& integral : gauge.excesses) integral.add_to(f, {at.t, state});
      return f.sum();
    };
    const Tensor ones = indicator_of(gauge.component);
    const Tensor excess = excess_of(w);
    w = w - ones * (excess / (excess_of(w + ones) - excess));
  }
  return w;
}

double ElementSystem::imbalance(const Instant& at) {
  double largest = 0;
  for (const Gauge& gauge : gauges_) {
    const auto misfits = [&](const Tensor& w) {
      return (rows().share(equations_at({at.t, w})) * indicator_of(gauge.component)).abs();
    };
    // Without data, the rounding of the field's own terms sets the scale.
    const Tensor scale = misfits(at.w * is_essential()).sum() +
                         1e-6 * misfits(at.w * random_signs(rows().size())).sum();
    largest = std::fmax(largest, (misfits(at.w)[gauge.row] / scale).item<double>());
  }
  return largest;
}

}  // namespace residua::elements
