#include "nets/device_check.hpp"

#include <format>
#include <stdexcept>

#include "core/graph.hpp"
#include "nets/jet_pass.hpp"
#include "nets/stacked_jacobian.hpp"

namespace residua {
namespace {

constexpr int64_t points = 37;
constexpr int64_t width = 24;

Network every_kind_of_node() {
  Network network({{}, {.periodic = true}}, 0.0);
  const Signal e = network.fourier_features(0, width / 2, 1);
  const Signal u = network.dense("u", e, width, Activation::tanh);
  const Signal v = network.dense("v", e, width, Activation::tanh);
  const Signal a = network.dense("a", e, width, Activation::tanh);
  const Signal h = network.dense("h", network.gate(a, u, v), width, Activation::tanh);
  network.dense("output", network.blend("block", e, h), 2, Activation::none);
  return network;
}

/// One of each KnownShape, and one that is none.
std::vector<JetShape> shapes() {
  std::vector<JetShape> all{{}, jet_shape({along(0, 2), along(1, 2)}, {1, -0.5})};
  for (const int order : {2, 3, 4})
    all.push_back(jet_shape({along(0, 1), along(1, order)}, {1, 0.1}));
  all.push_back(jet_shape({along(0, 2), along(1, 3), {1, 1}}));
  all.push_back(jet_shape({along(0, 4), along(1, 4), {2, 2}}, {1, 1}));
  return all;
}

/// With enough channels that cuDNN would take TF32 for it, if that were allowed.
void add_convolution(const Tensor& image, const Tensor& kernel, std::vector<Tensor>& results) {
  const Tensor output = at::conv2d(image, kernel, /*bias=*/{}, /*stride=*/1, /*padding=*/1);
  const auto [by_image, by_kernel, by_bias] = at::convolution_backward(
      output, image, kernel, /*bias_sizes=*/std::nullopt, /*stride=*/{1, 1}, /*padding=*/{1, 1},
      /*dilation=*/{1, 1}, /*transposed=*/false, /*output_padding=*/{0, 0}, /*groups=*/1,
      {true, true, false});
  results.insert(results.end(), {output, by_image, by_kernel});
}

std::vector<Tensor> results_on(const at::TensorOptions& options) {
  const Network network = every_kind_of_node();
  RandomStream random(0);
  const auto normal = [&](at::IntArrayRef shape) { return upload(random.normal(shape), options); };
  const Tensor start = upload(network.initial_parameters(random.child("parameters")), options);
  const Weights weights(network, start + 0.1 * normal(start.sizes()));

  std::vector<Tensor> results;
  std::vector<FactoredJacobian> blocks;
  for (const JetShape& shape : shapes()) {
    const JetPass pass(weights, shape, normal({points, 2}));
    const Tensor seed = normal(pass.output().sizes());
    const Tensor gradient = at::zeros_like(start);
    pass.add_gradient(seed, gradient);
    blocks.push_back(pass.jacobian(seed));
    results.insert(results.end(), {pass.output(), gradient});
  }
  // Every pass leaves its trace in the sum, so one that a graph drops is seen.
  const StackedJacobian jacobian(weights, std::move(blocks));
  const Tensor v = normal(start.sizes());
  repeat(options.device(), 8, [&] {
    const Tensor w = jacobian.apply_transposed(jacobian.apply(v));
    v.add_(w / w.norm());
  });
  results.push_back(v);
  Replayed replayed;
  for (int call = 0; call < 3; ++call) {
    const Replayed::Tensors found =
        replayed({normal({points, 2})}, [&](const Replayed::Tensors& inputs) {
          const JetPass pass(weights, shapes().at(1), inputs.front());
          const Tensor gradient = at::zeros_like(start);
          pass.add_gradient(pass.output().clone(), gradient);
          return Replayed::Tensors{gradient};
        });
    results.push_back(found.front());
  }
  const Tensor image = normal({2, 32, 16, 16});
  add_convolution(image, normal({32, 32, 3, 3}), results);
  return results;
}

}  // namespace

double difference_from_cpu(at::Device device, at::ScalarType type) {
  const std::vector<Tensor> found = results_on(at::device(device).dtype(type));
  const std::vector<Tensor> expected = results_on(at::dtype(at::kDouble));
  std::vector<Tensor> differences;
  differences.reserve(found.size());
  for (std::size_t k = 0; k < found.size(); ++k) {
    differences.push_back((found[k].cpu() - expected[k]).norm() / expected[k].norm());
  }
  return at::stack(differences).max().item<double>();
}

void require_sound_device(at::Device device) {
  const auto failure = [&](const std::string& cause) {
    return std::runtime_error(std::format(
        "{} failed its start-up check: {}\n  fix: use --device cpu; or set RESIDUA_CUDA_GRAPHS=0, "
        "or build with TORCH_CUDA_ARCH_LIST set to this GPU's architecture, and try again",
        device.str(), cause));
  };
  for (const auto& [type, tolerance] :
       {std::pair(at::kFloat, 1e-4), std::pair(at::kDouble, 1e-11)}) {
    double difference = 0;
    try {
      difference = difference_from_cpu(device, type);
    } catch (const c10::Error& error) {
      throw failure(error.what_without_backtrace());
    } catch (const std::runtime_error& error) {
      throw failure(error.what());
    }
    if (!(difference <= tolerance)) {
      throw failure(std::format("its results differ from the CPU's by {:.1e}", difference));
    }
  }
}

}  // namespace residua
