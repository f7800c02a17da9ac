#include "solvers/tangent/equation/equation_physics.hpp"

#include <cmath>

#include "solvers/petsc/lock.hpp"
#include "solvers/reference/differences/equilibrium.hpp"
#include "solvers/reference/differences/newton.hpp"

namespace residua {
namespace {

class DeclaredTrajectory final : public Physics {
 public:
  DeclaredTrajectory(const Timeline& time, March march, CaseReading reading)
      : time_(time), shooting_(time.pose(std::move(march))), how_(std::move(reading)) {}

  Tensor lift(const Tensor& prediction) const override {
    return shooting_->lift(how_.lift(prediction));
  }

  Tensor task(const Tensor& state) const override {
    return time_.judges_all_frames ? state : state[-1];
  }

  Tensor weights() const override {
    if (!time_.judges_all_frames) return how_.weights;
    return at::stack(std::vector(time_.frames, how_.weights / time_.frames));
  }

  Tensor frame_weights() const override { return how_.weights; }
  Tensor defect(const Tensor& state) const override { return shooting_->defect(state); }

  double energy(const Tensor& defect) const override {
    return shooting_->energy(defect * how_.weights.sqrt());
  }

  Tensor correction(const Tensor& state) const override {
    // Of affine equations too, one linear step gives the solution.
    const auto* whole = dynamic_cast<const Shooting*>(shooting_.get());
    if (!whole || !is_affine()) return shooting_->correction(state);
    if (!solution_.defined()) solution_ = whole->solve();
    return solution_ - state;
  }

  bool is_affine() const override {
    return how_.is_affine || how_.corrects_fully || shooting_->is_affine();
  }

 private:
  Timeline time_;
  std::unique_ptr<Physics> shooting_;  // With a weight of one for each entry.
  CaseReading how_;
  mutable Tensor solution_;  // Computed on first use.
};

class DeclaredSteadyState final : public Physics {
 public:
  DeclaredSteadyState(std::shared_ptr<BoxEquations> equations, Tensor row_weights,
                      CaseReading reading)
      : equations_(std::move(equations)),
        row_weights_(std::move(row_weights)),
        how_(std::move(reading)) {}

  Tensor lift(const Tensor& prediction) const override { return how_.lift(prediction); }
  Tensor task(const Tensor& state) const override { return state; }
  Tensor weights() const override { return how_.weights; }
  bool is_affine() const override { return how_.is_affine; }

  Tensor defect(const Tensor& state) const override {
    const PetscLock lock;
    differences::DiscreteEquations& discrete = equations_->discrete();
    const differences::Vector f = discrete.mesh().make_vector();
    discrete.residual(0, equations_->vector_of(state).get(), nullptr, f.get());
    return equations_->state_of(f.get(), state.sizes());
  }

  double energy(const Tensor& defect) const override {
    return (row_weights_ * defect.square()).sum().item<double>();
  }

  Tensor correction(const Tensor& state) const override {
    if (how_.corrects_fully || how_.is_affine) {
      return equations_->equilibrium(state).view(state.sizes()) - state;
    }
    const PetscLock lock;
    differences::Newton newton(equations_->discrete(), 0);
    const differences::Vector w = equations_->vector_of(state);
    if (!newton.is_defined_at(w.get())) {
      throw failure("an equation or a condition is not a finite number at the anchor",
                    "check that the predictions are in physical units, or use the medoid anchor");
    }
    if (const auto step = newton.step_from(w.get())) {
      return equations_->state_of(step->get(), state.sizes());
    }
    const Stop singular =
        differences::undetermined("their matrix is singular at the anchor").stop();
    throw failure(singular.reason, singular.remedy);
  }

 private:
  static SolveFailure failure(const std::string& reason, const std::string& remedy) {
    return SolveFailure(
        {.solver = "the tangent solve", .reason = reason, .residual = NAN, .remedy = remedy});
  }

  std::shared_ptr<BoxEquations> equations_;
  Tensor row_weights_;
  CaseReading how_;
};

}  // namespace

std::unique_ptr<Physics> trajectory_physics(const Timeline& time, March march,
                                            CaseReading reading) {
  march.cell = 1;
  return std::make_unique<DeclaredTrajectory>(time, std::move(march), std::move(reading));
}

std::unique_ptr<Physics> steady_physics(std::shared_ptr<BoxEquations> equations, Tensor row_weights,
                                        CaseReading reading) {
  return std::make_unique<DeclaredSteadyState>(std::move(equations), std::move(row_weights),
                                               std::move(reading));
}

}  // namespace residua
