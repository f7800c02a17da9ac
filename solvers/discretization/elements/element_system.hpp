#pragma once

#include "solvers/discretization/elements/boundary_rows.hpp"

namespace residua::elements {

/// A weak form on a space of finite elements. A rank integrates over the cells that touch its rows.
///
/// Where the problem leaves a field's constant free, one row holds a node at zero, in place of an
/// equation that the others imply if the data balance.
class ElementSystem final : public DiscreteSystem {
 public:
  enum class Equations { problem, initial_projection };

  /// The space must outlive it. Needs a live Runtime. Throws NotCovered, as `boundary_pieces` does.
  ElementSystem(const ElementSpace& space, MPI_Comm comm, Equations equations = Equations::problem);

  Tensor residual(const Instant& at) override;
  Matrix make_matrix() override;
  void linearise(const Instant& at, double shift, Mat matrix) override;
  void choose_solver(KSP krylov, Mat matrix) override;
  double factor_cost() const override { return 30; }
  bool is_linear() const override { return is_linear_; }
  Tensor algebraic_rows() const override;

  const ElementSpace& space() const { return space_; }
  /// For continuation; see `WeakForm::diffusion_scale`.
  void scale_diffusion(double scale);
  /// The rows of conditions on values. Shape: [unknowns], bool.
  const Tensor& is_essential() const { return boundary_->is_replaced(); }

  /// With each free constant chosen so that its field has a mean of zero, or meets its conditions
  /// on average.
  Tensor gauged(const Instant& at);
  /// The largest share of the sources and given fluxes of such a field that fails to cancel.
  double imbalance(const Instant& at);

 private:
  /// A free constant: its component, the row that holds it, and what is to vanish on average.
  struct Gauge {
    int component;
    int64_t row;
    std::vector<Integral> excesses;
  };

  /// F on all rows, before the boundary and the gauges take theirs. Only this rank's are complete.
  Tensor equations_at(const Instant& at);
  Tensor indicator_of(int component) const;
  Tensor own_rows(const Tensor& all) const { return all.slice(0, rows().first(), rows().end()); }
  bool has_free_constant(int component, const std::vector<BoundaryPiece>& pieces);
  void find_gauges(const std::vector<BoundaryPiece>& pieces);

  const ElementSpace& space_;
  bool is_linear_;
  std::vector<Integral> integrals_;
  /// The unknowns u and v of the rows u' - v, for equations of second order in time.
  Tensor values_ = at::empty({0}, at::kLong);
  Tensor rates_ = values_;
  std::optional<BoundaryRows> boundary_;
  std::vector<Gauge> gauges_;
  /// For each mixing, the equations' entries that it copies, and their weights.
  std::vector<std::pair<Tensor, Tensor>> copied_entries_;
};

}  // namespace residua::elements
