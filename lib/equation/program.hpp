#pragma once

#include <functional>
#include <vector>

#include "core/tensor.hpp"
#include "equation/expression.hpp"

namespace residua {

/// Expressions compiled to tensor operations, with common subexpressions shared. Runs on any device
/// and in float32 or float64 (that of `points`), never reads back, makes no host tensors, and is
/// differentiable by autograd. The order of operations depends on the expressions alone.
class Program {
 public:
  /// The derivatives in `vanishing` are taken as zero, and so are not among its inputs. Throws
  /// std::domain_error if, with these parameters, a constant part is not a finite number.
  Program(const std::vector<Expression>& outputs, const Parameters& parameters,
          const std::vector<Derivative>& vanishing = {});

  /// The derivatives that any output names, sorted: the order of `values` below.
  const std::vector<Derivative>& derivatives() const { return derivatives_; }

  /// Shapes: [n, axes], one [n] per derivative (maybe strided) -> one [n] per output, constants
  /// too. An output may share memory with an input or with another output.
  std::vector<Tensor> operator()(const Tensor& points, const std::vector<Tensor>& values) const;

 private:
  /// Computes the next register from the points and the registers so far, `values` being the first.
  using Step = std::function<Tensor(const Tensor& points, const std::vector<Tensor>& registers)>;

  /// The same on `block` points at a time.
  std::vector<Tensor> in_blocks(const Tensor& points, const std::vector<Tensor>& values,
                                int64_t block) const;

  std::vector<Derivative> derivatives_;
  std::vector<Step> steps_;
  std::vector<std::size_t> outputs_;
};

/// The number that an expression stands for, if it `is_constant()`. Throws as Program does.
double constant_value(const Expression& constant, const Parameters& parameters);

}  // namespace residua
