#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "equation/expression.hpp"

namespace residua {

/// Expressions compiled to loops over plain arrays, which on a small grid cost far less than a
/// Program's tensors. One compilation serves all values of the parameters, and what depends only on
/// them and on the points is computed once. A copy shares the compilation, and serves one thread.
class Kernel {
 public:
  /// Writes one coordinate of every point.
  using Coordinates = std::function<void(int axis, double* values)>;

  /// A derivative that is not among the inputs is taken as zero. With `has_time`, the first
  /// coordinate is the time of a call. Throws std::domain_error as Program does.
  Kernel(const std::vector<Expression>& outputs, const std::vector<Derivative>& inputs,
         bool has_time);

  bool reads_input(std::size_t k) const;
  /// Whether an output depends on an input or on the time.
  bool varies() const;

  /// Must come before the first call, of a copy too.
  void bind(const Parameters& parameters, int64_t points, const Coordinates& coordinates);

  /// Each input, and each output, has a value for every point. The outputs lie one after another.
  void operator()(double t, std::span<const double* const> inputs, double* outputs);

 private:
  struct Plan;

  /// The steps whose results depend on just that, for so many points.
  void run(int dependence, int64_t count);

  std::shared_ptr<const Plan> plan_;
  int64_t points_ = 0;
  std::vector<double> blocks_;      // The registers that hold one block of points.
  std::vector<double> fixed_;       // Those that hold all points.
  std::vector<double*> registers_;  // Where each has the present block.
};

}  // namespace residua
