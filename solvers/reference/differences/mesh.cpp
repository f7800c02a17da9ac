#include "solvers/reference/differences/mesh.hpp"

#include <petscdmda.h>

#include <algorithm>

namespace residua::differences {

Mesh::Mesh(const Scheme& scheme, int cells, MPI_Comm comm)
    : Mesh(scheme, std::array{cells, cells}, comm) {}

Mesh::Mesh(const Scheme& scheme, std::array<int, 2> cells, MPI_Comm comm)
    : comm_(comm), cells_(cells), components_(std::ssize(scheme.unknowns.components)) {
  for (std::size_t k = 0; k < scheme.unknowns.space.size(); ++k) {
    const Axis& axis = scheme.axes[scheme.unknowns.space[k]];
    lines_.at(k) = {.min = axis.min,
                    .spacing = (axis.max - axis.min) / cells.at(k),
                    .nodes = cells.at(k) + (axis.periodic ? 0 : 1),
                    .periodic = axis.periodic};
  }
  // A DMDA's own x varies fastest, and so is the second line.
  const auto ends = [&](int k) {
    return lines_[k].periodic ? DM_BOUNDARY_PERIODIC : DM_BOUNDARY_NONE;
  };
  check(DMDACreate2d(comm, ends(1), ends(0), DMDA_STENCIL_BOX, lines_[1].nodes, lines_[0].nodes, 1,
                     PETSC_DECIDE, components_, stencil_reach, nullptr, nullptr, dm_.put()));
  check(DMSetUp(dm()));
  check(DMDAGetGhostCorners(dm(), &first_ghost_[1], &first_ghost_[0], nullptr, &ghosted_width_,
                            nullptr, nullptr));
}

Tensor Mesh::coordinates(int line) const {
  return at::arange(lines_[line].nodes, at::kDouble) * lines_[line].spacing + lines_[line].min;
}

std::vector<Node> Mesh::owned_nodes() const {
  PetscInt first = 0;
  PetscInt count = 0;
  check(DMDAGetCorners(dm(), nullptr, &first, nullptr, nullptr, &count, nullptr));
  std::vector<Node> nodes;
  for (int i = first; i < first + count; ++i) {
    for (int j = 0; j < lines_[1].nodes; ++j) nodes.push_back({i, j});
  }
  return nodes;
}

PetscInt Mesh::ghosted_index(const Node& node, int component) const {
  const PetscInt place = (node[0] - first_ghost_[0]) * ghosted_width_ + node[1] - first_ghost_[1];
  return place * components_ + component;
}

Vector Mesh::make_vector() const {
  Vector vector;
  check(DMCreateGlobalVector(dm(), vector.put()));
  return vector;
}

Tensor Mesh::gather(Vec vector) const {
  Owned<VecScatter, VecScatterDestroy> scatter;
  Vector copy;
  check(VecScatterCreateToAll(vector, scatter.put(), copy.put()));
  check(VecScatterBegin(scatter.get(), vector, copy.get(), INSERT_VALUES, SCATTER_FORWARD));
  check(VecScatterEnd(scatter.get(), vector, copy.get(), INSERT_VALUES, SCATTER_FORWARD));
  Tensor whole = at::empty({lines_[0].nodes, lines_[1].nodes, components_}, at::kDouble);
  const double* entries = nullptr;
  check(VecGetArrayRead(copy.get(), &entries));
  std::copy_n(entries, whole.numel(), whole.data_ptr<double>());
  check(VecRestoreArrayRead(copy.get(), &entries));
  return whole;
}

Vector Mesh::distribute(const Tensor& whole) const {
  require_shape(whole, {lines_[0].nodes, lines_[1].nodes, components_}, "a mesh's values");
  const Tensor values = whole.contiguous();
  Vector vector = make_vector();
  PetscInt first = 0;
  PetscInt end = 0;
  double* entries = nullptr;
  check(VecGetOwnershipRange(vector.get(), &first, &end));
  check(VecGetArrayWrite(vector.get(), &entries));
  std::copy_n(values.const_data_ptr<double>() + first, end - first, entries);
  check(VecRestoreArrayWrite(vector.get(), &entries));
  return vector;
}

}  // namespace residua::differences
