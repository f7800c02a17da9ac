#include "nets/jet_pass.hpp"

#include "nets/architectures.hpp"
#include "tests/lib/nets/autograd_network.hpp"
#include "tests/support/testing.hpp"

namespace residua::jet_pass_test {
namespace {

constexpr int fields = 2;
const std::vector<InputAxis> axes{
    {.centre = 0.5, .scale = 2}, {.scale = 1.5, .periodic = true}, {}};
const std::vector<MultiIndex> derivatives{{},        {1, 0, 0}, {2, 0, 0}, {3, 0, 0}, {0, 1, 0},
                                          {0, 2, 0}, {0, 3, 0}, {0, 4, 0}, {0, 0, 1}, {0, 0, 2},
                                          {1, 1, 0}, {1, 0, 1}, {0, 1, 1}, {2, 1, 0}, {1, 2, 0},
                                          {2, 0, 1}, {1, 1, 1}, {2, 2, 0}, {1, 3, 0}, {2, 1, 1}};

Network network_of(const std::string& kind, int width, int features, std::vector<InputAxis> inputs,
                   int outputs, int depth) {
  const Value model = Value::Table{
      {"kind", kind}, {"width", width}, {"depth", depth}, {"fourier_features", features}};
  return read_network(Settings(model), std::move(inputs), outputs);
}

/// A kind of network and its number of Fourier features.
class Jets : public testing::TestWithParam<std::pair<std::string, int>> {
 protected:
  // A width of 10 leaves a remainder after the SIMD vectors of both precisions.
  Network network = network_of(GetParam().first, 10, GetParam().second, axes, fields, 2);
  RandomStream random{3};
  Tensor theta = generic_parameters(network, random.child("theta"));
  Tensor points = random.uniform({3, 3});
  JetShape shape = jet_shape(derivatives);
  Tensor tracked = theta.clone().requires_grad_();

  /// Shape: [channel, point, field].
  Tensor autograd_jets() const {
    const AutogradNetwork reference(network, tracked, points);
    std::vector<Tensor> channels(shape.channels);
    for (const MultiIndex& orders : derivatives) {
      channels[channel_of(shape, orders)] =
          at::stack({reference(0, orders), reference(1, orders)}, 1);
    }
    return at::stack(channels);
  }
};

TEST_P(Jets, MatchNestedAutogradInBothPrecisions) {
  const Tensor expected = autograd_jets();
  for (const auto& [type, tolerance] :
       {std::pair(at::kDouble, 1e-10), std::pair(at::kFloat, 1e-4)}) {
    const JetPass pass({network, theta.to(type)}, shape, points.to(type));
    for (int c = 0; c < shape.channels; ++c) {
      EXPECT_LT(relative_error(pass.output()[c], expected[c]), tolerance) << "channel " << c;
    }
  }
}

TEST_P(Jets, GradientAndJacobianProductsMatchAutograd) {
  const Tensor jets = autograd_jets();
  // Scaled so that the high derivatives do not drown the low ones.
  const Tensor seed = random.normal(jets.sizes()) / jets.detach().abs().amax({1, 2}, true);
  const Tensor expected = jacobian_of((seed * jets).sum(2).sum(0), tracked);
  const Tensor v = random.normal(theta.sizes());
  const Tensor q = random.normal({points.size(0)});

  const Weights weights(network, theta);
  const FactoredJacobian jacobian = JetPass(weights, shape, points).jacobian(seed);
  const Tensor transposed = at::zeros_like(theta);
  const Tensor gradient = at::zeros_like(theta);
  jacobian.add_transposed(q, transposed);
  jacobian.add_row_sum(gradient);

  EXPECT_LT(relative_error(jacobian.apply(weights.push(v)), expected.mv(v)), 1e-10);
  for (const Slot& slot : network.layout().slots()) {
    EXPECT_LT(relative_error(slot.of(weights.pull(transposed)), slot.of(expected.t().mv(q))), 1e-10)
        << slot.name;
    EXPECT_LT(relative_error(slot.of(weights.pull(gradient)), slot.of(expected.sum(0))), 1e-10)
        << slot.name;
  }
}

INSTANTIATE_TEST_SUITE_P(Networks, Jets,
                         testing::Values(std::pair("mlp", 0), std::pair("mlp", 6),
                                         std::pair("piratenet", 5), std::pair("piratenet", 0)));

TEST(JetShape, CarriesOnlyWhatIsNeededAndRefusesTheRest) {
  EXPECT_EQ(jet_shape({{}}).channels, 1);
  EXPECT_EQ(jet_shape({{1, 0}, {0, 2}}).channels, 4);
  EXPECT_EQ(jet_shape({{0, 1, 0, 1}}).channels, 4);
  EXPECT_EQ(jet_shape({{4, 0}, {2, 2}, {0, 4}}, {1, 1}).channels, 12);
  EXPECT_EQ(channels_needed({{4, 0}, {2, 2}, {0, 4}}), 13);
  EXPECT_THROW(jet_shape({{0, 5}}), std::invalid_argument);
  EXPECT_THROW(jet_shape({{3, 2}}), std::invalid_argument);
}

TEST(Architectures, HaveThePapersParameterCounts) {
  const std::vector<InputAxis> plain(2);
  const std::vector<InputAxis> periodic{{}, {.periodic = true}};
  EXPECT_EQ(network_of("piratenet", 256, 128, plain, 1, 3).layout().size(), 727045);
  EXPECT_EQ(network_of("piratenet", 256, 128, periodic, 1, 3).layout().size(), 727173);
  EXPECT_EQ(network_of("mlp", 256, 0, plain, 1, 4).layout().size(), 198401);
  EXPECT_EQ(network_of("mlp", 256, 0, periodic, 1, 4).layout().size(), 198657);
}

TEST(Architectures, FactorisedWeightsStartAsCutGlorotNormals) {
  const Network network = network_of("piratenet", 256, 128, axes, 1, 1);
  const Tensor theta = network.initial_parameters(RandomStream(0));
  const Weights weights(network, theta);
  std::map<std::string, Slot> slots;
  for (const Slot& slot : network.layout().slots()) slots[slot.name] = slot;

  const Tensor w = slots["u.weight"].of(weights.flat()) * std::sqrt(256.0);
  EXPECT_NEAR(w.var().item<double>(), 1, 0.02);
  EXPECT_NEAR(w.abs().max().item<double>(), 2 / 0.8796, 0.01);
  EXPECT_NEAR(slots["u.g"].of(theta).log().mean().item<double>(), 1, 0.03);
  EXPECT_NEAR(slots["u.g"].of(theta).log().std().item<double>(), 0.1, 0.02);
  EXPECT_EQ(slots["block0.alpha"].of(theta).item<double>(), 0);
  EXPECT_FALSE(slots["u.weight"].of(theta).equal(slots["v.weight"].of(theta)));
}

}  // namespace
}  // namespace residua::jet_pass_test
