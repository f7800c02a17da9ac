#pragma once

#include <array>
#include <vector>

#include "solvers/discretization/cavity/enclosed_flow.hpp"
#include "solvers/discretization/grid.hpp"
#include "solvers/discretization/system.hpp"

namespace residua {

/// Second-order differences for an EnclosedFlow's stream function psi and vorticity w, on a grid
/// that clusters at the walls. With U = (psi_y, -psi_x), the equation of momentum reads
///
///     grad (p + inertia |U|^2 / 2) = G = force - drag U + inertia (v w, -u w) + viscosity (-w_y,
///     w_x).
///
/// U and G live on the cells' faces. Around each node, the circulation of U is w times the area,
/// and that of G is zero; so G is exactly the gradient of values at the cells' centres. On a wall
/// the circuit runs along the wall itself, which gives Thom's condition.
///
/// A state is [cells + 1, cells + 1, (psi, w)], indexed by x and then y, and flattened.
class StreamSystem final : public DiscreteSystem {
 public:
  /// Ranks own whole lines of constant x.
  StreamSystem(const EnclosedFlow& flow, const BoxGrid& grid, MPI_Comm comm);
  static BoxGrid clustered_grid(const EnclosedFlow& flow, int64_t cells);

  /// Keeps only this share of the inertia.
  void set_inertia(double share) { share_ = share; }

  Tensor residual(const Instant& at) override;
  Matrix make_matrix() override;
  void linearise(const Instant& at, double shift, Mat matrix) override;
  /// GMRES, preconditioned by a sparse LU factorisation, which may then lag.
  void choose_solver(KSP krylov, Mat matrix) override;

  /// The largest speed times the longest side, over the kinematic viscosity.
  double reynolds_number(const Tensor& state) const;

  /// Derivatives of a solution's fields on the grid x by y. The pressure has a mean of zero.
  /// Shape: [derivatives, nx, ny].
  Tensor sample(const Tensor& state, const std::vector<Derivative>& derivatives, const Tensor& x,
                const Tensor& y) const;

 private:
  struct Node {
    double stream;
    double vorticity;
  };
  /// A state as nodes[i][j].
  struct Nodes {
    explicit Nodes(const Tensor& state, int cells)
        : first(reinterpret_cast<const Node*>(state.const_data_ptr<double>())), stride(cells + 1) {}
    const Node* operator[](int i) const { return first + i * stride; }

    const Node* first;
    int64_t stride;
  };
  struct Spacing {
    explicit Spacing(const GridLine& line);

    GridLine nodes;
    GridLine centres;
    std::vector<double> cell;    ///< From each node to the next.
    std::vector<double> around;  ///< From centre to centre across each node, or to the wall.
  };

  /// The two equations of a node. They read the nodes around it, and are linear in each unknown.
  Node equations_at(Nodes nodes, int i, int j) const;
  /// Calls visit(row, column, colour) for each entry of this rank's rows of the Jacobian. No row
  /// has two columns of one colour.
  template <class Visit>
  void for_entries(Visit visit) const;

  /// On the face from node (i, j) to (i, j + 1).
  double face_u(Nodes nodes, int i, int j) const;
  double gradient_x(Nodes nodes, int i, int j) const;
  /// On the face from node (i, j) to (i + 1, j).
  double face_v(Nodes nodes, int i, int j) const;
  double gradient_y(Nodes nodes, int i, int j) const;
  /// At a node.
  double node_u(Nodes nodes, int i, int j) const;
  double node_v(Nodes nodes, int i, int j) const;

  /// Shape: [2, cells + 1, cells + 1].
  Tensor velocity_at_nodes(const Tensor& state) const;
  /// Shape: [cells, cells].
  Tensor pressure_at_centres(const Tensor& state) const;

  /// The entry of a flattened table with cells + 1 columns.
  double entry(const std::vector<double>& table, int i, int j) const {
    return table[i * (cells_ + 1) + j];
  }

  IncompressibleFlow equations_;
  int cells_;
  double share_ = 1;
  Spacing x_;
  Spacing y_;
  std::vector<double> wall_stream_;
  std::array<std::vector<double>, 2> force_;      ///< Each component on its own faces.
  std::array<std::vector<double>, 2> sliding_u_;  ///< Along y_min and y_max.
  std::array<std::vector<double>, 2> sliding_v_;  ///< Along x_min and x_max.
};

}  // namespace residua
