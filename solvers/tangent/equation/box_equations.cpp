#include "solvers/tangent/equation/box_equations.hpp"

#include "solvers/petsc/lock.hpp"
#include "solvers/reference/differences/equilibrium.hpp"

namespace residua {

using namespace differences;

struct BoxEquations::Parts {
  Parts(const Scheme& scheme, std::array<int, 2> cells)
      : mesh(scheme, cells, PETSC_COMM_SELF), equations(scheme, scheme.rules, mesh) {}

  Mesh mesh;
  DiscreteEquations equations;
};

BoxEquations::BoxEquations(Scheme scheme, const BoxGrid& grid) : scheme_(std::move(scheme)) {
  for (std::size_t a = 0; a < grid.axes().size(); ++a) cells_.at(a) = grid.cells(a);
}

BoxEquations::~BoxEquations() {
  if (!parts_) return;
  const PetscLock lock;
  parts_.reset();
}

DiscreteEquations& BoxEquations::discrete() {
  if (!parts_) parts_ = std::make_unique<Parts>(scheme_, cells_);
  return parts_->equations;
}

Vector BoxEquations::vector_of(const Tensor& state) {
  const Mesh& mesh = discrete().mesh();
  return mesh.distribute(state.reshape({mesh.lines()[0].nodes, mesh.lines()[1].nodes, -1}));
}

Tensor BoxEquations::state_of(Vec vector, at::IntArrayRef shape) {
  return discrete().mesh().gather(vector).view(shape);
}

Tensor BoxEquations::equilibrium(const Tensor& hint) {
  const PetscLock lock;
  const Mesh& mesh = discrete().mesh();
  const Vector guess = hint.defined() ? vector_of(hint) : Vector();
  try {
    return mesh.gather(find_equilibrium(scheme_, mesh, guess.get()).state.get());
  } catch (const SolveFailure& failure) {
    Stop stop = failure.stop();
    stop.solver = "the direct solve";
    const std::string key = "`reference.cells`";
    if (const std::size_t at = stop.remedy.find(key); at != std::string::npos) {
      stop.remedy.replace(at, key.size(), "`task_points`");
    }
    throw SolveFailure(stop);
  }
}

}  // namespace residua
