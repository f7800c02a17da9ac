#include "nets/narrow_pass.hpp"

#include "nets/narrow_kernel.hpp"

namespace residua {
namespace {

constexpr int64_t widest_narrow = 64;

NarrowPass pass_over(const Weights& weights, const JetShape& shape, const Tensor& inputs) {
  NarrowPass pass{.shape = shape,
                  .theta = weights.flat().const_data_ptr<double>(),
                  .points = inputs.size(1),
                  .inputs = inputs.const_data_ptr<double>()};
  for (const Node& node : weights.network().nodes()) {
    const auto& layer = std::get<Dense>(node);
    pass.layers.push_back({.inputs = static_cast<int>(layer.weight.shape[0]),
                           .outputs = static_cast<int>(layer.weight.shape[1]),
                           .activation = layer.activation,
                           .weight = layer.weight.offset,
                           .bias = layer.bias->offset});
  }
  return pass;
}

}  // namespace

bool is_narrow(const Weights& weights) {
  const Network& network = weights.network();
  const Tensor& theta = weights.flat();
  if (!theta.is_cpu() || theta.scalar_type() != at::kDouble || !theta.is_contiguous() ||
      network.largest_width() > widest_narrow) {
    return false;
  }
  Signal before = 0;
  return std::ranges::all_of(network.nodes(), [&](const Node& node) {
    const auto* layer = std::get_if<Dense>(&node);
    return layer && layer->x == before++ && layer->bias && !layer->g &&
           layer->activation != Activation::waves;
  });
}

Tensor narrow_output(const Weights& weights, const JetShape& shape, const Tensor& points,
                     InstructionSet set) {
  const Tensor inputs = weights.network().input_jets(shape, points);
  NarrowPass pass = pass_over(weights, shape, inputs);
  const Tensor outputs =
      at::empty({shape.channels, pass.layers.back().outputs, pass.points}, inputs.options());
  pass.outputs = outputs.data_ptr<double>();
  pass.compute(set);
  return outputs.transpose(1, 2);
}

void write_narrow_jacobian(const Weights& weights, const JetShape& shape, const Tensor& points,
                           const Tensor& seeds, const Tensor& transposed, InstructionSet set) {
  TORCH_CHECK(transposed.size(2) == 1 || transposed.stride(2) == 1,
              "a Jacobian's columns must be contiguous");
  const Tensor inputs = weights.network().input_jets(shape, points);
  const Tensor by_points = seeds.transpose(2, 3).contiguous();
  NarrowPass pass = pass_over(weights, shape, inputs);
  pass.seed_count = seeds.size(0);
  pass.seeds = by_points.const_data_ptr<double>();
  pass.jacobian = transposed.data_ptr<double>();
  pass.seed_stride = transposed.stride(1);
  pass.jacobian_stride = transposed.stride(0);
  pass.compute(set);
}

}  // namespace residua
