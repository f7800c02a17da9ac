#pragma once

#include <deque>
#include <memory>

#include "solvers/discretization/differences/multigrid_system.hpp"
#include "solvers/tangent/equation/problem_form.hpp"

namespace residua {

/// The systems and the maps between grids that the cases of a batch use in turn. It keeps the
/// latest few, and serves one thread. What it gives lasts until the next call of the same function.
class GridWorkspace {
 public:
  differences::MultigridSystem& system(const std::shared_ptr<const DifferenceForm>& form,
                                       const BoxGrid& grid);

  /// Values, or one of their derivatives, on another grid, to sixth order. The orders are by line.
  Tensor interpolate(const Tensor& values, const BoxGrid& from, const BoxGrid& to,
                     std::span<const int> orders = {});
  Tensor average(const Tensor& values, const BoxGrid& from, const BoxGrid& to);

 private:
  struct KeptSystem {
    std::shared_ptr<const DifferenceForm> form;
    std::unique_ptr<differences::MultigridSystem> system;
  };
  struct KeptMap {
    BoxGrid from;
    BoxGrid to;
    std::optional<MultiIndex> orders;  ///< None for an average.
    GridMap map;
  };

  const GridMap& map(const BoxGrid& from, const BoxGrid& to, std::optional<MultiIndex> orders);

  std::deque<KeptSystem> systems_;
  std::deque<KeptMap> maps_;
};

}  // namespace residua
