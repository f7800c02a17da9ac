#include "nets/jet_kernels.hpp"

#include "core/random.hpp"
#include "tests/lib/nets/instruction_sets.hpp"
#include "tests/support/testing.hpp"

namespace residua {
namespace {

/// Any pure orders on four axes, any mixed pairs, and any collapse of the higher orders.
JetShape random_shape(RandomStream& random) {
  std::vector<MultiIndex> derivatives;
  Combination collapse{};
  for (int a = 0; a < max_grid_axes; ++a) {
    const auto order = static_cast<int>(random.below(max_pure_order + 1));
    derivatives.push_back(along(a, order));
    if (order > 1 && random.below(2) == 0) collapse[a] = random.normal();
    for (int b = 0; b < a; ++b) {
      if (random.below(3) > 0) continue;
      MultiIndex& mixed = derivatives.emplace_back();
      mixed[a] = mixed[b] = 1;
    }
  }
  return jet_shape(derivatives, collapse);
}

/// Those that are compiled as constants, and their near neighbours.
JetShape common_shape(RandomStream& random) {
  const auto in_t = static_cast<int>(random.below(3));
  const auto in_x = static_cast<int>(random.below(max_pure_order + 1));
  const auto weight = [&](int order) {
    return order > 0 && random.below(4) > 0 ? random.normal() : 0;
  };
  return jet_shape({along(0, in_t), along(1, in_x)}, {weight(in_t), weight(in_x)});
}

template <class Kernel>
class Kernels : public testing::Test {};

using AllKernels = testing::Types<TanhKernel, TanhAdjointKernel, WavesKernel, WavesAdjointKernel,
                                  GateKernel, GateAdjointKernel, BlendAdjointKernel>;
TYPED_TEST_SUITE(Kernels, AllKernels, );

TYPED_TEST(Kernels, FusedMatchesItsPlainTwin) {
  RandomStream random(5);
  for (int trial = 0; trial < 150; ++trial) {
    const at::ScalarType type = trial % 5 == 0 ? at::kDouble : at::kFloat;
    const JetShape shape = trial < 30 ? random_shape(random) : common_shape(random);
    const std::vector<int64_t> extents{shape.channels, 1 + random.below(5), 1 + random.below(50)};
    Operands<TypeParam> fused;
    for (Tensor& input : fused.in) input = random.normal(extents).to(type);
    Operands<TypeParam> plain = fused;
    for (Tensor& output : fused.out) output = at::empty(extents, type);
    for (Tensor& output : plain.out) output = at::empty(extents, type);
    run_plain(shape, plain);
    for (const InstructionSet set : instruction_sets()) {
      for (const Tensor& output : fused.out) output.zero_();
      run_fused(shape, fused, set);
      for (int k = 0; k < TypeParam::outputs; ++k) {
        EXPECT_LT(relative_error(fused.out[k], plain.out[k]), type == at::kFloat ? 1e-5 : 1e-13);
      }
    }
  }
}

Tensor fused_tanh(const Tensor& x) {
  const Tensor y = x.clone().view({1, 1, -1});
  run_fused<TanhKernel>({}, {.in = {y}, .out = {y}});
  return y.view(-1);
}

TEST(Tanh, IsWithinFourRoundingErrorsOverItsWholeRange) {
  const Tensor magnitudes = at::logspace(-30, 3, 40000, 10, at::kDouble);
  for (const auto& [type, epsilon] :
       {std::pair(at::kDouble, 0x1p-52), std::pair(at::kFloat, 0x1p-23)}) {
    const Tensor x = at::cat({magnitudes, -magnitudes}).to(type);
    const Tensor ratio = fused_tanh(x).to(at::kDouble) / x.to(at::kDouble).tanh();
    EXPECT_LT((ratio - 1).abs().max().item<double>(), 4 * epsilon);
  }
}

TEST(Tanh, SaturatesAtInfinityAndKeepsNan) {
  const double infinity = std::numeric_limits<double>::infinity();
  const Tensor x = at::tensor({infinity, -infinity, std::nan(""), 0.0}).repeat(4);
  for (const at::ScalarType type : {at::kFloat, at::kDouble}) {
    EXPECT_TRUE(fused_tanh(x.to(type)).allclose(x.to(type).tanh(), 0, 0, /*equal_nan=*/true));
  }
}

}  // namespace
}  // namespace residua
