// F(t, w, w') = 0 by the five-stage SDIRK method of order four in Hairer and Wanner's "Solving
// Ordinary Differential Equations II". It is L-stable and stiffly accurate, and has no explicit
// stage, so it can restart from a frame that is rough or violates the side conditions.
//
//     B_i = w + sum_{j < i} (a_ij / gamma) (W_j - B_j)
//     F(t + c_i h, W_i, s (W_i - B_i)) = 0,  with s = 1 / (gamma h)
//
// The step ends at W_5. The tangent solves the derivative of each stage's equation.

#include "solvers/tangent/equation/implicit_steps.hpp"

#include <cmath>
#include <functional>

#include "solvers/petsc/lock.hpp"
#include "solvers/reference/differences/newton.hpp"
#include "solvers/tangent/equation/timed_map.hpp"

namespace residua {
namespace {

using namespace differences;

constexpr int stages = 5;
constexpr double diagonal = 1.0 / 4;  // gamma
constexpr std::array<double, stages> stage_times = {1.0 / 4, 3.0 / 4, 11.0 / 20, 1.0 / 2, 1};
constexpr std::array<std::array<double, stages - 1>, stages> tableau = {{
    {},
    {1.0 / 2},
    {17.0 / 50, -1.0 / 25},
    {371.0 / 1360, -137.0 / 2720, 15.0 / 544},
    {25.0 / 24, -49.0 / 48, 125.0 / 16, -85.0 / 12},
}};

constexpr int64_t most_implicit_steps = 1 << 14;
constexpr int most_iterations = 40;
/// As shares of a stage's norm: the error that it may keep, and the changes that count as rounding
/// once they stop shrinking, with old and with new factors.
constexpr double stage_tolerance = 1e-12;
constexpr double rounding_when_old = 1e-10;
constexpr double rounding_when_new = 1e-7;

/// A state or its tangent, on the way through a step.
struct Stages {
  explicit Stages(Vector first) : value(std::move(first)) {
    for (Vector* each : {&start, &base}) check(VecDuplicate(value.get(), each->put()));
    for (Vector& each : increments) check(VecDuplicate(value.get(), each.put()));
  }

  /// Sets B_i. W_{i-1} stays, as the first guess.
  void open(int i) {
    if (i == 0) check(VecCopy(value.get(), start.get()));
    check(VecCopy(start.get(), base.get()));
    for (int j = 0; j < i; ++j) {
      check(VecAXPY(base.get(), tableau.at(i).at(j) / diagonal, increments.at(j).get()));
    }
  }

  void close(int i) { check(VecWAXPY(increments.at(i).get(), -1, base.get(), value.get())); }

  Vector value;  ///< W_i.
  Vector start;
  Vector base;
  std::array<Vector, stages> increments;  ///< W_j - B_j.
};

/// Solves stages to rounding, keeping the LU factors of an earlier Jacobian while they converge.
class StageSolver {
 public:
  StageSolver(DiscreteEquations& equations, double shift)
      : equations_(equations),
        shift_(shift),
        // Factors cost a few solves on a line, and dozens in a plane.
        slow_(equations.mesh().lines()[1].nodes == 1 ? 0.01 : 0.1),
        factored_(equations.make_matrix()) {
    for (Vector* each : {&rate_, &f_, &change_, &guess_, &source_}) {
      check(DMCreateGlobalVector(equations.mesh().dm(), each->put()));
    }
    check(KSPCreate(PETSC_COMM_SELF, inverse_.put()));
    check(KSPSetOperators(inverse_.get(), factored_.get(), factored_.get()));
    use_direct_solves(inverse_.get());
  }

  /// Takes factors that depend on this frame alone, so that earlier solves change no bit. Those of
  /// linear equations are of the `first` time, and so seldom need renewing.
  void restart(double first, double t, Vec w) {
    if (has_first_factors_) return;
    equations_.jacobian(equations_.is_linear() ? first : t, w, nullptr, shift_, factored_.get());
    has_first_factors_ = equations_.is_linear();
  }

  /// F(t, W, s (W - B)) = 0. Returns whether it converged.
  bool solve(double t, const Stages& w) {
    const auto residual = [&] { equations_.residual(t, w.value.get(), rate_of(w), f_.get()); };
    return iterate(t, w, w.value.get(), residual);
  }

  /// J(s) dW = (J(s) - J(0)) dB, where J(s) = dF/dw + s dF/dw' at the solved stage.
  bool solve_tangent(double t, const Stages& w, const Stages& z) {
    if (!exact_) exact_.emplace(equations_.make_matrix());
    Mat exact = exact_->get();
    equations_.jacobian(t, w.value.get(), rate_of(w), 0, exact);
    check(MatMult(exact, z.base.get(), source_.get()));
    equations_.jacobian(t, w.value.get(), rate_of(w), shift_, exact);
    // f = J(s) (dW - dB) + J(0) dB
    const auto residual = [&] {
      check(VecWAXPY(change_.get(), -1, z.base.get(), z.value.get()));
      check(MatMultAdd(exact, change_.get(), source_.get(), f_.get()));
    };
    return iterate(t, w, z.value.get(), residual);
  }

 private:
  Vec rate_of(const Stages& w) const {
    check(VecAXPBYPCZ(rate_.get(), shift_, -shift_, 0, w.value.get(), w.base.get()));
    return rate_.get();
  }

  /// x <- x - J^-1 f, where `residual` sets f. An iteration that contracts by q leaves q / (1 - q)
  /// times its last change.
  bool iterate(double t, const Stages& w, Vec x, const std::function<void()>& residual) {
    check(VecCopy(x, guess_.get()));
    bool are_new = false;
    double last = NAN;
    for (int iteration = 0; iteration < most_iterations; ++iteration) {
      const double change = descend(x, residual);
      const double size = norm_of(x);
      const double q = change / std::exchange(last, change);
      if (!std::isfinite(size) && are_new) return false;
      if (std::isfinite(size)) {
        if ((q < 0.5 ? q / (1 - q) : 1) * change <= stage_tolerance * size) return true;
        const double rounding = are_new ? rounding_when_new : rounding_when_old;
        if (q >= 0.5 && change <= rounding * size) return true;
        if (!(q > slow_)) continue;
      }
      if (!are_new && !(q < 1)) {  // The old factors led away.
        check(VecCopy(guess_.get(), x));
        last = NAN;
      }
      equations_.jacobian(t, w.value.get(), rate_of(w), shift_, factored_.get());
      are_new = true;
      has_first_factors_ = false;
    }
    return false;
  }

  /// One iteration. Returns the norm of the change.
  double descend(Vec x, const std::function<void()>& residual) {
    residual();
    check(KSPSolve(inverse_.get(), f_.get(), change_.get()));
    KSPConvergedReason reason = KSP_CONVERGED_ITERATING;
    check(KSPGetConvergedReason(inverse_.get(), &reason));
    if (reason < 0) check(VecFlag(change_.get(), 1));
    check(VecAXPY(x, -1, change_.get()));
    return norm_of(change_.get());
  }

  DiscreteEquations& equations_;
  double shift_;
  double slow_;  ///< The contraction beyond which new factors pay.
  bool has_first_factors_ = false;
  Matrix factored_;
  std::optional<Matrix> exact_;
  Owned<KSP, KSPDestroy> inverse_;
  Vector rate_;
  Vector f_;
  Vector change_;
  Vector guess_;
  Vector source_;
};

class ImplicitMap final : public TimedMap {
 public:
  ImplicitMap(std::shared_ptr<BoxEquations> equations, double interval, int64_t substeps)
      : TimedMap(equations->scheme().axes.front().min, interval, substeps),
        equations_(std::move(equations)) {}
  ImplicitMap(const ImplicitMap&) = delete;
  ImplicitMap& operator=(const ImplicitMap&) = delete;
  ~ImplicitMap() override {
    if (!solver_) return;
    const PetscLock lock;
    solver_.reset();
  }

  Tensor advance(const Tensor& w) override { return linearise(w, {}).value; }

  /// Without a z, there is no tangent.
  Linearisation linearise(const Tensor& w, const Tensor& z) override {
    const Tensor unknown = at::full_like(w, NAN);
    if (!w.isfinite().all().item<bool>()) return {unknown, unknown};
    const PetscLock lock;
    Stages state(equations_->vector_of(w));
    std::optional<Stages> tangent;
    if (z.defined()) tangent.emplace(equations_->vector_of(z));
    if (!integrate(state, tangent)) {
      solver_.reset();  // Failed factors leave a mark in PETSc.
      return {unknown, unknown};
    }
    return {.value = equations_->state_of(state.value.get(), w.sizes()),
            .tangent = tangent ? equations_->state_of(tangent->value.get(), w.sizes()) : unknown};
  }

 private:
  /// One frame interval. Returns whether every stage converged.
  bool integrate(Stages& w, std::optional<Stages>& z) {
    if (!solver_) solver_.emplace(equations_->discrete(), 1 / (diagonal * step_size()));
    solver_->restart(start(), time_at(0), w.value.get());
    for (int64_t step = 0; step < substeps(); ++step) {
      for (int i = 0; i < stages; ++i) {
        const double t = time_at(static_cast<double>(step) + stage_times.at(i));
        w.open(i);
        if (!solver_->solve(t, w)) return false;
        w.close(i);
        if (!z) continue;
        z->open(i);
        if (!solver_->solve_tangent(t, w, *z)) return false;
        z->close(i);
      }
    }
    return true;
  }

  std::shared_ptr<BoxEquations> equations_;
  std::optional<StageSolver> solver_;  // Made on first use.
};

}  // namespace

ExplicitScheme implicit_steps(std::shared_ptr<BoxEquations> equations, double interval) {
  const auto map = [shared = std::move(equations), interval](int64_t substeps) {
    return std::make_unique<ImplicitMap>(shared, interval, substeps);
  };
  return {.map = map,
          .courant = [](const Tensor& /*frame*/) { return 0.0; },
          .limit = 1,
          .subject = "so many frames",
          .most = most_implicit_steps};
}

}  // namespace residua
