#include "pinn/plain_graph.hpp"

#include "core/error.hpp"
#include "equation/coordinate_function.hpp"
#include "equation/instructions.hpp"
#include "equation/probe.hpp"
#include "nets/weights.hpp"

namespace residua {
namespace {

class PlainGraphWriter {
 public:
  using Result = PlainStep::Result;
  using Results = std::vector<Result>;

  explicit PlainGraphWriter(const Problem& problem) : problem_(problem) {}

  std::vector<PlainStep> write(const std::vector<TrainedWindow>& windows) && {
    const TrainedWindow& first = windows.front();
    const Result input = call("input", {});
    const Tensor theta = first.theta.to(at::kCPU, at::kDouble);
    const Result any_weight = weight(first.network.layout().slots().front(), theta);
    const Result points = call("type_as", {input, any_weight});
    const Tensor probe = probe_points(problem_.axes)[0];
    for (int64_t a = 0; a < std::ssize(problem_.axes); ++a) {
      Result x = column(points, a);
      if (a == 0) time_ = x;
      if (first.regions() > 1) {
        const Result gap = call("sub", {x, probe[a].item<double>()});
        x = call("sub", {x, call("mul", {gap, interface_shift})});
      }
      coordinates_.push_back(x);
    }
    const std::vector<double> ends = window_ends(windows);
    Result values = fields_of(windows.back());
    for (std::size_t w = windows.size() - 1; w-- > 0;) {
      const Result is_before = call("unsqueeze", {call("lt", {time_, ends[w]}), last_axis});
      values = call("where", {is_before, fields_of(windows[w]), values});
    }
    return std::move(steps_);
  }

 private:
  static constexpr int64_t last_axis = -1;

  Result call(std::string function, std::vector<PlainStep::Argument> arguments) {
    steps_.push_back({std::move(function), std::move(arguments)});
    return {steps_.size() - 1};
  }

  Result column(Result tensor, int64_t index) { return call("select", {tensor, last_axis, index}); }
  Result constant(double value) { return call("full_like", {time_, value}); }

  Result weight(const Slot& slot, const Tensor& weights) {
    return call("parameter", {slot.of(weights).clone()});
  }

  /// from + share (to - from).
  Result mixed(Result from, Result to, Result share) {
    return call("addcmul", {from, share, call("sub", {to, from})});
  }

  Result embedded(const TrainedWindow& window) {
    Results inputs;
    for (std::size_t a = 0; const InputAxis& axis : window.network.axes()) {
      Result x = coordinates_[a++];
      if (axis.logarithmic) x = call("log", {x});
      const Result s = call("mul", {call("sub", {x, axis.centre}), axis.scale});
      if (axis.periodic) inputs.push_back(call("cos", {s}));
      inputs.push_back(axis.periodic ? call("sin", {s}) : s);
    }
    for (const Result extra : evaluated(window.structure->input_functions, {}, {})) {
      inputs.push_back(extra);
    }
    return call("stack", {inputs, last_axis});
  }

  Result dense(const Dense& layer, Result x, const Tensor& weights) {
    Result z = call("matmul", {x, weight(layer.weight, weights)});
    if (layer.bias) z = call("add", {z, weight(*layer.bias, weights)});
    switch (layer.activation) {
      case Activation::tanh:
        return call("tanh", {z});
      case Activation::sine:
        return call("sin", {z});
      case Activation::waves:
        return call("cat", {Results{call("cos", {z}), call("sin", {z})}, last_axis});
      case Activation::none:
        break;
    }
    return z;
  }

  Result fields_of(const TrainedWindow& window) {
    const Network& network = window.network;
    const Tensor weights = Weights(network, window.theta.to(at::kCPU, at::kDouble)).flat();
    Results signals = {embedded(window)};
    for (const Node& node : network.nodes()) {
      if (const auto* layer = std::get_if<Dense>(&node)) {
        signals.push_back(dense(*layer, signals[layer->x], weights));
      } else if (const auto* gate = std::get_if<Gate>(&node)) {
        signals.push_back(mixed(signals[gate->v], signals[gate->u], signals[gate->a]));
      } else {
        const auto& skip = std::get<Blend>(node);
        signals.push_back(mixed(signals[skip.x], signals[skip.h], weight(skip.alpha, weights)));
      }
    }
    // The network's outputs, and then its unknowns, stand as fields.
    Results outputs;
    for (int64_t k = 0; k < network.width(network.nodes().size()); ++k) {
      outputs.push_back(column(signals.back(), k));
    }
    for (const Slot& unknown : network.unknowns()) {
      outputs.push_back(constant(unknown.of(weights).item<double>()));
    }
    std::vector<Expression> fields = field_expressions(problem_);
    for (Expression& field : fields) field = window.in_outputs(field, problem_);
    return call("stack", {evaluated(fields, outputs, problem_.parameters), last_axis});
  }

  Results evaluated(const std::vector<Expression>& expressions, Results registers,
                    const Parameters& parameters) {
    std::vector<Derivative> inputs(registers.size());
    for (int k = 0; k < std::ssize(inputs); ++k) inputs[k].field = k;
    const Instructions written = instructions_for(expressions, inputs, parameters);
    for (const Instruction& step : written.steps) registers.push_back(performed(step, registers));
    Results results;
    for (const std::size_t slot : written.outputs) results.push_back(registers[slot]);
    return results;
  }

  Result performed(const Instruction& step, const Results& registers) {
    // In the order of `Elementary`.
    constexpr std::array functions = {"exp",  "log",  "sin",  "cos",  "tan",
                                      "sinh", "cosh", "tanh", "atan", "erf"};
    const auto r = [&](int k) { return registers[step.operands[k]]; };
    const double c = step.number;
    switch (step.operation) {
      case Operation::constant:
        return constant(c);
      case Operation::coordinate:
        return coordinates_.at(static_cast<std::size_t>(c));
      case Operation::scale:
        return call("mul", {r(0), c});
      case Operation::shift:
        return call("add", {r(0), c});
      case Operation::add:
        return call("add", {r(0), c == 1 ? r(1) : call("mul", {r(1), c})});
      case Operation::multiply:
        return call("mul", {r(0), r(1)});
      case Operation::reciprocal:
        return call("reciprocal", {r(0)});
      case Operation::raise:
        return call("pow", {r(0), c});
      case Operation::power:
        return call("pow", {r(0), r(1)});
      case Operation::select:
        return call("where", {call("lt", {r(0), r(1)}), r(2), r(3)});
      case Operation::atan2:
        return call("atan2", {call("add", {r(0), 0.0}), call("add", {r(1), 0.0})});
      case Operation::quotient:
        return call("floor", {call("div", {r(0), r(1)})});
      case Operation::call:
        return call(functions.at(static_cast<std::size_t>(step.function)), {r(0)});
      case Operation::look_up:
        break;
    }
    throw InputError(
        {.cause = "the network needs `" + step.source->name() + "`, which no formula gives",
         .remedy = "evaluate it with `predict`, or state that table or region by a formula"});
  }

  const Problem& problem_;
  std::vector<PlainStep> steps_;
  Results coordinates_;
  Result time_;
};

}  // namespace

std::vector<PlainStep> plain_graph(const std::vector<TrainedWindow>& windows,
                                   const Problem& problem) {
  return PlainGraphWriter(problem).write(windows);
}

}  // namespace residua
