// Each network against its definition, written with FFTs and ordinary convolutions.
#include "operators/network.hpp"
#include "operators/resampler.hpp"
#include "tests/support/testing.hpp"

namespace residua {
namespace {

using Definition = std::function<Tensor(const OperatorWeights&, const Tensor& channels)>;

std::unique_ptr<OperatorNetwork> network_of(const Value::Table& keys,
                                            const std::vector<int64_t>& grid) {
  return read_operator(Settings(keys), {.grid = grid, .inputs = 3, .outputs = 2});
}

Tensor random_channels(const std::vector<int64_t>& grid) {
  std::vector<int64_t> shape{2, 3};
  shape.insert(shape.end(), grid.begin(), grid.end());
  return RandomStream(2).normal(shape);
}

/// In values and in every weight's gradient.
void expect_agreement(const Value::Table& keys, const std::vector<int64_t>& grid,
                      const Definition& definition) {
  const auto network = network_of(keys, grid);
  OperatorWeights weights = network->initial_weights(RandomStream(1));
  for (auto& [name, weight] : weights) weight.requires_grad_();
  const Tensor channels = random_channels(grid);
  const Tensor expected = definition(weights, channels);
  expected.sin().sum().backward();
  OperatorWeights gradients;
  for (auto& [name, weight] : weights) gradients[name] = std::exchange(weight.mutable_grad(), {});

  const Tensor found = network->forward(weights, channels);
  EXPECT_LT(relative_error(found, expected), 1e-12) << describe(grid);
  found.sin().sum().backward();
  for (const auto& [name, weight] : weights) {
    EXPECT_LT(relative_error(weight.grad(), gradients.at(name)), 1e-11) << name;
  }
}

TEST(Fno, MatchesItsDefinitionInThePlane) {
  constexpr int64_t modes = 3;
  const auto definition = [&](const OperatorWeights& weights, const Tensor& channels) {
    const auto linear = [&](const std::string& name, const Tensor& h) {
      return h.matmul(weights.at(name + "/weight")) + weights.at(name + "/bias");
    };
    const int64_t nx = channels.size(2);
    const int64_t ny = channels.size(3);
    const Tensor kept = at::arange(-modes, modes).remainder(ny);
    Tensor h = linear("lift", channels.movedim(1, 3));
    for (const std::string name : {"layer_0", "layer_1"}) {
      const Tensor mixing = at::complex(weights.at(name + "/real"), weights.at(name + "/imag"));
      const Tensor all = at::fft_rfft2(h, std::nullopt, {2, 1}).slice(1, 0, modes);
      const Tensor mixed = at::einsum(
          "bjli,jlio->bjlo", {all.index_select(2, kept), mixing.unflatten(0, {modes, 2 * modes})});
      const Tensor padded = at::zeros_like(all).index_copy(2, kept, mixed);
      h = at::gelu(linear(name, h) + at::fft_irfft2(padded, {ny, nx}, {2, 1}));
    }
    return linear("output", at::gelu(linear("head", h))).movedim(3, 1);
  };
  for (const std::vector<int64_t>& grid : {std::vector<int64_t>{8, 11}, {9, 6}}) {
    expect_agreement({{"width", 4}, {"depth", 2}, {"modes", modes}, {"head_width", 5}}, grid,
                     definition);
  }
}

/// Shapes: [batch, channel, grid] -> [batch, channel, factor * grid].
Tensor resampled(Tensor h, double factor) {
  for (int64_t axis = 2; axis < h.dim(); ++axis) {
    const int64_t points = h.size(axis);
    const Tensor series = at::fft_rfft(h, points, axis, "forward").clone();
    if (factor > 1 && points % 2 == 0) series.select(axis, points / 2).mul_(0.5);
    h = at::fft_irfft(series, static_cast<int64_t>(factor * points), axis, "forward");
  }
  return h;
}

Tensor plain_cno(const OperatorWeights& weights, const Tensor& channels) {
  const auto conv = [&](const std::string& name, const Tensor& h) {
    const Tensor& weight = weights.at(name + "/weight");
    const Tensor& bias = weights.at(name + "/bias");
    return h.dim() == 3 ? at::conv1d(at::pad(h, {2, 2}, "circular"), weight, bias)
                        : at::conv2d(at::pad(h, {1, 1, 1, 1}), weight, bias);
  };
  const auto act = [](const Tensor& h) {
    return resampled(at::leaky_relu(resampled(h, 2), 0.1), 0.5);
  };
  const Tensor h0 = conv("lift", channels);
  const Tensor h1 = act(conv("down_1", resampled(h0, 0.5)));
  const Tensor h2 = act(conv("down_2", resampled(h1, 0.5)));
  Tensor h = act(conv("down_3", resampled(h2, 0.5)));
  h = h + conv("block_0/1", act(conv("block_0/0", h)));
  h = h + conv("block_1/1", act(conv("block_1/0", h)));
  h = act(conv("up_2", at::cat({resampled(h, 2), h2}, 1)));
  h = act(conv("up_1", at::cat({resampled(h, 2), h1}, 1)));
  h = act(conv("up_0", at::cat({resampled(h, 2), h0}, 1)));
  return conv("output", h);
}

TEST(Cno, MatchesItsDefinition) {
  for (const std::vector<int64_t>& grid :
       {std::vector<int64_t>{128}, {48}, {24}, {32, 32}, {8, 24}}) {
    expect_agreement({{"kind", "cno"}}, grid, plain_cno);
  }
}

TEST(Cno, ItsActivationsGradientMatchesFiniteDifferences) {
  const Resampler resampler({6, 5});
  const Tensor h = RandomStream(0).normal({6, 5, 3}).requires_grad_();
  const Tensor direction = RandomStream(1).normal({6, 5, 3});
  const auto loss = [&](const Tensor& field) { return resampler.activated(field).sin().sum(); };
  loss(h).backward();
  constexpr double step = 1e-6;
  const Tensor difference = loss(h + step * direction) - loss(h - step * direction);
  EXPECT_LT(relative_error((h.grad() * direction).sum(), difference / (2 * step)), 1e-7);
}

TEST(Networks, CommuteWithShiftsOfAPeriodicLine) {
  // The CNO's coarsest grid has every eighth point.
  for (const auto& [kind, shift] : {std::pair("fno", 1), std::pair("cno", 8)}) {
    const auto network = network_of({{"kind", kind}}, {48});
    const OperatorWeights weights = network->initial_weights(RandomStream(1));
    const Tensor channels = random_channels({48});
    EXPECT_LT(relative_error(network->forward(weights, channels.roll(shift, 2)),
                             network->forward(weights, channels).roll(shift, 2)),
              1e-12)
        << kind;
  }
}

/// Single precision takes other convolution kernels.
TEST(Networks, AgreeInBothPrecisions) {
  for (const char* kind : {"fno", "cno"}) {
    for (const std::vector<int64_t>& grid : {std::vector<int64_t>{48}, {16, 24}}) {
      const auto network = network_of({{"kind", kind}}, grid);
      const auto run = [&](const at::TensorOptions& options) {
        OperatorWeights weights = network->initial_weights(RandomStream(1));
        for (auto& [name, weight] : weights) weight = weight.to(options);
        return network->forward(weights, random_channels(grid).to(options));
      };
      const Tensor exact = run(at::kDouble);
      EXPECT_LT(relative_error(run(at::kFloat).to(at::kDouble), exact), 1e-5) << kind;
    }
  }
}

TEST(Networks, RefuseSizesThatDoNotFitTheGrid) {
  const auto refusal = [](const Value::Table& keys, const std::vector<int64_t>& grid) {
    return input_error([&] { network_of(keys, grid); });
  };
  EXPECT_THAT(refusal({{"kind", "cno"}}, {32, 30}),
              AllOf(HasSubstr("multiple of 8"), HasSubstr("has 30"), HasSubstr("`points` to 32")));
  EXPECT_THAT(refusal({{"kind", "cno"}, {"kernel", 4}}, {32}), HasSubstr("odd"));
  EXPECT_THAT(refusal({{"kind", "cno"}, {"widths", 4}}, {32}), HasSubstr("2 to 12 levels"));
  EXPECT_THAT(refusal({{"kind", "cno"}, {"kernel", 7}}, {16}), HasSubstr("at most 5"));
  EXPECT_THAT(refusal({}, {32, 14}), HasSubstr("8 modes do not fit 14 points"));
}

}  // namespace
}  // namespace residua
