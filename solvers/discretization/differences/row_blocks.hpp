#pragma once
// Which rule fills each row on a grid, and the stencils of the derivatives that it names. A state
// is [grid, components], flattened.

#include <petscsys.h>

#include <vector>

#include "solvers/discretization/differences/scheme.hpp"
#include "solvers/discretization/differences/stencil.hpp"

namespace residua::differences {

/// Stencils of second order serve only to precondition, and need an even grid.
enum class Accuracy { second, fourth };

/// A derivative at some nodes, as sparse rows over the state or over its rate.
class DifferenceTerm {
 public:
  /// `nodes` are places in the flattened grid.
  DifferenceTerm(const Derivative& derivative, const Unknowns& unknowns, const BoxGrid& grid,
                 const std::vector<int64_t>& nodes, Closure closure, Accuracy accuracy);

  bool of_rate() const { return of_rate_; }

  /// One value for each node. A null source stands for zero.
  void apply(const double* source, double* values) const;

  /// Calls visit(i, column, weight) for each entry of the row of each node i, in order.
  template <class Visit>
  void for_entries(const Visit& visit) const {
    for (int64_t i = 0; const Run& run : runs_) {
      const std::vector<Tap>& taps = stencils_[run.stencil];
      for (int64_t k = 0; k < run.count; ++k, ++i) {
        for (const Tap& tap : taps) visit(i, run.centre + k * run.stride + tap.offset, tap.weight);
      }
    }
  }

 private:
  struct Tap {
    int64_t offset = 0;
    double weight = 0;
    bool operator==(const Tap&) const = default;
  };
  /// Evenly spaced entries that share a stencil.
  struct Run {
    std::size_t stencil = 0;
    int64_t centre = 0;
    int64_t stride = 1;
    int64_t count = 1;
  };

  void add_node(int64_t centre, std::size_t stencil);

  bool of_rate_;
  bool is_value_;
  std::vector<std::vector<Tap>> stencils_;
  std::vector<Run> runs_;
};

/// What one rule adds to its rows. A jump condition has a block for each side.
struct RowBlock {
  std::size_t rule = 0;
  bool is_subtracted = false;
  std::vector<PetscInt> rows{};
  std::vector<int64_t> nodes{};  ///< Where each row is evaluated.
  std::vector<DifferenceTerm> terms{};
};

/// The blocks of the rows from `first` up to `end`, none of them empty. Each has a term for every
/// derivative that its rule has in `named`.
std::vector<RowBlock> row_blocks(const Unknowns& unknowns, const std::vector<Rule>& rules,
                                 const std::vector<std::vector<Derivative>>& named,
                                 const BoxGrid& grid, int64_t first, int64_t end,
                                 Accuracy accuracy = Accuracy::fourth);

}  // namespace residua::differences
