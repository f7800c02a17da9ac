#pragma once
// A trained model as a list of calls of PyTorch's functions, from which a module that needs nothing
// of residua can be made.

#include <string>
#include <variant>
#include <vector>

#include "pinn/trained_window.hpp"

namespace residua {

/// A call of `torch.NAME`, or else of that method of its first argument. The function "input" gives
/// the points, and "parameter" makes its tensor a weight of the module.
struct PlainStep {
  struct Result {
    std::size_t step = 0;
  };
  using Argument = std::variant<Result, std::vector<Result>, double, int64_t, Tensor>;

  std::string function{};
  std::vector<Argument> arguments{};
};

/// The last step gives what `piecewise_values` does for the fields. Throws InputError if they need
/// a table or a mesh. Shapes: [..., axes] -> [..., fields].
std::vector<PlainStep> plain_graph(const std::vector<TrainedWindow>& windows,
                                   const Problem& problem);

}  // namespace residua
