#include "solvers/reference/steady/grid_level.hpp"

#include <array>

namespace residua {
namespace {

/// A DMDA's first index is its fastest, so it is y here. The ghosts on the walls stay zero.
Owned<DM, DMDestroy> distributed_array(MPI_Comm comm, const SteadyGrid& grid) {
  Owned<DM, DMDestroy> array;
  check(DMDACreate2d(comm, DM_BOUNDARY_GHOSTED, DM_BOUNDARY_GHOSTED, DMDA_STENCIL_STAR,
                     static_cast<PetscInt>(grid.points[1] - 2),
                     static_cast<PetscInt>(grid.points[0] - 2), /*m=*/1, PETSC_DECIDE, /*dof=*/1,
                     /*s=*/1, nullptr, nullptr, array.put()));
  check(DMSetUp(array.get()));
  return array;
}

DMDALocalInfo part_of(DM array) {
  DMDALocalInfo part;
  check(DMDAGetLocalInfo(array, &part));
  return part;
}

/// The equation on a rank's lines, between the two lines beside them.
SteadyEquation strip_of(const SteadyEquation& whole, const DMDALocalInfo& part) {
  SteadyEquation strip = whole;
  strip.grid.points[0] = part.ym + 2;
  strip.grid.lengths[0] *= (part.ym + 1.0) / static_cast<double>(whole.grid.intervals(0));
  strip.diffusion = whole.diffusion.narrow(0, part.ys, part.ym + 2);
  strip.forcing = whole.forcing.narrow(0, part.ys, part.ym + 2);
  return strip;
}

/// The entries of one row of a matrix. PETSc passes over a negative column.
struct SparseRow {
  std::array<PetscInt, 5> columns{};
  std::array<double, 5> values{};
  PetscInt count = 0;

  void add(int64_t column, double value) {
    columns[count] = static_cast<PetscInt>(column);
    values[count++] = value;
  }

  void insert_in(Mat matrix, int64_t index) const {
    const auto row = static_cast<PetscInt>(index);
    check(MatSetValues(matrix, 1, &row, count, columns.data(), values.data(), INSERT_VALUES));
  }
};

/// The number of unknown (i, j), or -1 on a wall.
int64_t unknown_at(const SteadyGrid& grid, int64_t i, int64_t j) {
  const int64_t length = grid.points[1] - 2;
  return i < 0 || i >= grid.points[0] - 2 || j < 0 || j >= length ? -1 : i * length + j;
}

/// The unknowns of a coarser axis on both sides of one of a finer, and their weights.
struct Neighbours {
  int64_t first;
  std::array<double, 2> weights;
};

std::vector<Neighbours> neighbours_along(int axis, const SteadyGrid& fine,
                                         const SteadyGrid& coarse) {
  const int64_t intervals = fine.intervals(axis);
  std::vector<Neighbours> all;
  for (int64_t node = 1; node < intervals; ++node) {
    const int64_t place = node * coarse.intervals(axis);
    const double beyond = static_cast<double>(place % intervals) / static_cast<double>(intervals);
    all.push_back({.first = place / intervals - 1, .weights = {1 - beyond, beyond}});
  }
  return all;
}

void finish_assembly(Mat matrix) {
  check(MatAssemblyBegin(matrix, MAT_FINAL_ASSEMBLY));
  check(MatAssemblyEnd(matrix, MAT_FINAL_ASSEMBLY));
}

}  // namespace

GridLevel::GridLevel(MPI_Comm comm, const SteadyEquation& equation, double weight)
    : comm_(comm),
      grid_(equation.grid),
      array_(distributed_array(comm, grid_)),
      part_(part_of(array_.get())),
      stencil_(strip_of(equation, part_)),
      matrix_(sparse_matrix(*this)),
      diagonal_(vector()),
      shift_(vector()) {
  check(DMCreateLocalVector(array_.get(), with_ghosts_.put()));
  assemble(weight);
}

template <class Visit>
void GridLevel::for_own(Visit visit) const {
  for (int64_t line = 0; line < part_.ym; ++line) {
    const int64_t first = (line + 1) * grid_.points[1] + 1;
    for (int64_t j = 0; j < line_length(); ++j) visit(part_.ys + line, j, first + j);
  }
}

OwnedVector GridLevel::vector() const {
  OwnedVector made;
  check(DMCreateGlobalVector(array_.get(), made.put()));
  return made;
}

void GridLevel::scatter(const Tensor& field, Vec to) const {
  double* entries = nullptr;
  check(VecGetArrayWrite(to, &entries));
  at::from_blob(entries, {part_.ym, part_.xm}, at::kDouble)
      .copy_(within_ring(field).narrow(0, part_.ys, part_.ym));
  check(VecRestoreArrayWrite(to, &entries));
}

Tensor GridLevel::gather(Vec from) const {
  Tensor field = at::zeros(grid_.points, at::kDouble);
  auto* strip = field[part_.ys].data_ptr<double>();
  const double* entries = nullptr;
  check(VecGetArrayRead(from, &entries));
  for_own([&, next = entries](int64_t, int64_t, int64_t p) mutable { strip[p] = *next++; });
  check(VecRestoreArrayRead(from, &entries));
  MPI_Allreduce(MPI_IN_PLACE, field.data_ptr(), static_cast<int>(field.numel()), MPI_DOUBLE,
                MPI_SUM, comm_);
  return field;
}

void GridLevel::defect(Vec u, Vec r) const {
  const double* framed = nullptr;
  double* rows = nullptr;
  check(DMGlobalToLocal(array_.get(), u, INSERT_VALUES, with_ghosts_.get()));
  check(VecGetArrayRead(with_ghosts_.get(), &framed));
  check(VecGetArrayWrite(r, &rows));
  stencil_.grid().for_unknowns(
      [&, next = rows](int64_t p) mutable { *next++ = stencil_.defect(framed, p); });
  check(VecRestoreArrayWrite(r, &rows));
  check(VecRestoreArrayRead(with_ghosts_.get(), &framed));
}

OwnedMatrix GridLevel::sparse_matrix(const GridLevel& columns) const {
  constexpr PetscInt room = 5;
  OwnedMatrix made;
  check(MatCreateAIJ(comm_, part_.xm * part_.ym, columns.part_.xm * columns.part_.ym,
                     PETSC_DETERMINE, PETSC_DETERMINE, room, nullptr, room, nullptr, made.put()));
  check(MatSetOption(made.get(), MAT_USE_INODES, PETSC_FALSE));
  return made;
}

void GridLevel::assemble(double weight) {
  const int64_t stride = grid_.points[1];
  for_own([&](int64_t i, int64_t j, int64_t p) {
    SparseRow row;
    row.add(unknown_at(grid_, i - 1, j), -weight * stencil_.conductance(0, p - stride));
    row.add(unknown_at(grid_, i, j - 1), -weight * stencil_.conductance(1, p - 1));
    row.add(unknown_at(grid_, i, j), weight * stencil_.diagonal(p));
    row.add(unknown_at(grid_, i, j + 1), -weight * stencil_.conductance(1, p));
    row.add(unknown_at(grid_, i + 1, j), -weight * stencil_.conductance(0, p));
    row.insert_in(matrix(), unknown_at(grid_, i, j));
  });
  finish_assembly(matrix());
  check(MatGetDiagonal(matrix(), diagonal_.get()));
}

void GridLevel::update_matrix() const {
  check(MatDiagonalSet(matrix(), diagonal_.get(), INSERT_VALUES));
  check(MatDiagonalSet(matrix(), shift(), ADD_VALUES));
}

OwnedMatrix GridLevel::interpolation_from(const GridLevel& coarse) const {
  const std::vector<Neighbours> along_x = neighbours_along(0, grid_, coarse.grid_);
  const std::vector<Neighbours> along_y = neighbours_along(1, grid_, coarse.grid_);
  OwnedMatrix interpolation = sparse_matrix(coarse);
  for_own([&](int64_t i, int64_t j, int64_t /*p*/) {
    const Neighbours& x = along_x[i];
    const Neighbours& y = along_y[j];
    SparseRow row;
    for (const int a : {0, 1}) {
      for (const int b : {0, 1}) {
        const double weight = x.weights[a] * y.weights[b];
        if (weight > 0) row.add(unknown_at(coarse.grid_, x.first + a, y.first + b), weight);
      }
    }
    row.insert_in(interpolation.get(), unknown_at(grid_, i, j));
  });
  finish_assembly(interpolation.get());
  return interpolation;
}

}  // namespace residua
