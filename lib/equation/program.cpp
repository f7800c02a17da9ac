#include "equation/program.hpp"

#include <algorithm>
#include <format>
#include <set>
#include <stdexcept>

#include "equation/coordinate_function.hpp"
#include "equation/instructions.hpp"

namespace residua {
namespace {

using Registers = std::vector<Tensor>;

/// In the order of `Elementary`.
constexpr Tensor (*tensor_functions[])(const Tensor&) = {
    at::exp, at::log, at::sin, at::cos, at::tan, at::sinh, at::cosh, at::tanh, at::atan, at::erf};

Tensor on_tensors(const Instruction& step, const Tensor& points, const Registers& registers) {
  const auto r = [&](int k) -> const Tensor& { return registers[step.operands[k]]; };
  const double c = step.number;
  switch (step.operation) {
    case Operation::constant:
      return at::full({points.size(0)}, c, points.options());
    case Operation::coordinate:
      return points.select(1, static_cast<int64_t>(c));
    case Operation::scale:
      return r(0) * c;
    case Operation::shift:
      return r(0) + c;
    case Operation::add:
      return at::add(r(0), r(1), c);
    case Operation::multiply:
      return r(0) * r(1);
    case Operation::reciprocal:
      return r(0).reciprocal();
    case Operation::raise:
      return r(0).pow(c);
    case Operation::power:
      return r(0).pow(r(1));
    case Operation::select:
      return at::where(r(0) < r(1), r(2), r(3));
    case Operation::atan2:
      return at::atan2(r(0) + 0.0, r(1) + 0.0);  // The sum drops the sign of a zero.
    case Operation::quotient:
      return (r(0) / r(1)).floor();
    case Operation::look_up: {
      std::vector<Tensor> coordinates(step.operands.size());
      for (int k = 0; k < std::ssize(coordinates); ++k) coordinates[k] = r(k);
      return step.source->values_on(coordinates, step.orders);
    }
    case Operation::call:
      break;
  }
  return tensor_functions[static_cast<int>(step.function)](r(0));
}

}  // namespace

Program::Program(const std::vector<Expression>& outputs, const Parameters& parameters,
                 const std::vector<Derivative>& vanishing) {
  std::set<Derivative> named;
  for (const Expression& output : outputs) {
    for (const Derivative& derivative : output.derivatives()) named.insert(derivative);
  }
  for (const Derivative& derivative : vanishing) named.erase(derivative);
  derivatives_.assign(named.begin(), named.end());
  Instructions written = instructions_for(outputs, derivatives_, parameters);
  outputs_ = std::move(written.outputs);
  for (Instruction& step : written.steps) {
    steps_.emplace_back(std::bind_front(on_tensors, std::move(step)));
  }
}

std::vector<Tensor> Program::operator()(const Tensor& points,
                                        const std::vector<Tensor>& values) const {
  require_shape(points, {any_extent, any_extent}, "points");
  if (values.size() != derivatives_.size()) {
    throw std::invalid_argument(std::format("a program of {} derivatives was given {}",
                                            derivatives_.size(), values.size()));
  }
  for (const Tensor& value : values) require_shape(value, {points.size(0)}, "a derivative");
  // Every register lives to the end, and a long series has thousands.
  const int64_t block = std::max<int64_t>(1024, (1 << 23) / (std::ssize(steps_) + 1));
  if (points.is_cpu() && points.size(0) > block) return in_blocks(points, values, block);

  Registers registers = values;
  registers.reserve(values.size() + steps_.size());
  for (const Step& step : steps_) registers.push_back(step(points, registers));
  std::vector<Tensor> results;
  results.reserve(outputs_.size());
  for (const std::size_t slot : outputs_) results.push_back(registers[slot]);
  return results;
}

std::vector<Tensor> Program::in_blocks(const Tensor& points, const std::vector<Tensor>& values,
                                       int64_t block) const {
  std::vector<std::vector<Tensor>> parts(outputs_.size());
  for (int64_t first = 0; first < points.size(0); first += block) {
    std::vector<Tensor> inputs = values;
    for (Tensor& input : inputs) input = input.slice(0, first, first + block);
    const std::vector<Tensor> outputs = (*this)(points.slice(0, first, first + block), inputs);
    for (std::size_t k = 0; k < parts.size(); ++k) parts[k].push_back(outputs[k]);
  }
  std::vector<Tensor> results(parts.size());
  for (std::size_t k = 0; k < parts.size(); ++k) results[k] = at::cat(parts[k]);
  return results;
}

}  // namespace residua
