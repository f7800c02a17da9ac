#include "nets/narrow_pass.hpp"

#include "nets/architectures.hpp"
#include "nets/jet_pass.hpp"
#include "tests/lib/nets/autograd_network.hpp"
#include "tests/lib/nets/instruction_sets.hpp"
#include "tests/support/testing.hpp"

namespace residua::narrow_pass_test {
namespace {

const std::vector<InputAxis> axes{{.centre = 0.5, .scale = 2}, {.scale = 1.5, .periodic = true}};
const std::vector<MultiIndex> derivatives{{},     {1, 0}, {2, 0}, {0, 1}, {0, 2}, {0, 3},
                                          {0, 4}, {1, 1}, {2, 1}, {1, 2}, {2, 2}};

/// Sines under tanh, of widths that leave remainders after every tile.
Network sines_under_tanh() {
  Network network(axes, std::nullopt);
  const Signal sines = network.dense("sines", 0, 7, Activation::sine);
  network.dense("output", network.dense("layer0", sines, 5, Activation::tanh), 2, Activation::none);
  return network;
}

/// Shape: [channel, point, field].
Tensor autograd_jets(const Network& network, const Tensor& theta, const Tensor& points) {
  const AutogradNetwork reference(network, theta, points);
  const JetShape shape = jet_shape(derivatives);
  std::vector<Tensor> channels(shape.channels);
  for (const MultiIndex& orders : derivatives) {
    channels[channel_of(shape, orders)] =
        at::stack({reference(0, orders), reference(1, orders)}, 1);
  }
  return at::stack(channels);
}

/// Shapes: [channel, n, field], [E, channel, n, field] -> [P, E, n].
Tensor autograd_jacobian(const Tensor& jets, const Tensor& seeds, const Tensor& theta) {
  const Tensor rows = (jets * seeds).sum({1, 3});
  return jacobian_of(rows.flatten(), theta).t().unflatten(1, rows.sizes());
}

TEST(NarrowPass, MatchesAutogradWithEveryInstructionSet) {
  const Network network = sines_under_tanh();
  RandomStream random(1);
  // Large weights take the sines through many periods.
  const Tensor theta = generic_parameters(network, random.child("theta"));
  network.layout().slots().front().of(theta).mul_(9);
  const Tensor tracked = theta.clone().requires_grad_();
  const Tensor points = random.uniform({35, 2});  // One whole pack, and part of another.
  const JetShape shape = jet_shape(derivatives);
  const Tensor jets = autograd_jets(network, tracked, points);
  const Tensor seeds =
      random.normal({2, shape.channels, 35, 2}) / jets.detach().abs().amax({1, 2}, true);
  const Tensor expected = autograd_jacobian(jets, seeds, tracked);

  const Weights weights(network, theta);
  ASSERT_TRUE(is_narrow(weights));
  for (const InstructionSet set : instruction_sets()) {
    const Tensor found = narrow_output(weights, shape, points, set);
    for (int c = 0; c < shape.channels; ++c) EXPECT_LT(relative_error(found[c], jets[c]), 1e-13);
    const Tensor jacobian = at::full_like(expected, NAN, at::MemoryFormat::Contiguous);
    write_narrow_jacobian(weights, shape, points, seeds, jacobian, set);
    EXPECT_LT(relative_error(jacobian, expected), 1e-12) << name_of(set);
  }

  const JetPass plain(weights, shape, points);
  EXPECT_LT(relative_error(plain.output(), jets), 1e-13);
  const Tensor gradient = at::zeros_like(theta);
  plain.add_gradient(seeds[0].clone(), gradient);
  EXPECT_LT(relative_error(gradient, expected.select(1, 0).sum(1)), 1e-12);
}

TEST(NarrowPass, LeavesOtherNetworksToTheGeneralPass) {
  const Network network = read_network(
      Settings(Value::Table{{"kind", "piratenet"}, {"width", 4}, {"depth", 1}}), axes, 2);
  RandomStream random(2);
  const Tensor theta = generic_parameters(network, random.child("theta"));
  const Tensor tracked = theta.clone().requires_grad_();
  const Tensor points = random.uniform({3, 2});
  const JetShape shape = jet_shape(derivatives);
  const Tensor seeds = random.normal({2, shape.channels, 3, 2});
  const Tensor expected =
      autograd_jacobian(autograd_jets(network, tracked, points), seeds, tracked);

  const Weights weights(network, theta);
  EXPECT_FALSE(is_narrow(weights));
  const Tensor jacobian = at::full_like(expected, NAN, at::MemoryFormat::Contiguous);
  write_jacobian(weights, shape, points, seeds, jacobian);
  EXPECT_LT(relative_error(jacobian, expected), 1e-11);
}

}  // namespace
}  // namespace residua::narrow_pass_test
