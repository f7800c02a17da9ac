#include "nets/products.hpp"

#include "core/random.hpp"
#include "tests/lib/nets/instruction_sets.hpp"
#include "tests/support/testing.hpp"

namespace residua {
namespace {

TEST(Products, MatchDenseAlgebraWithEveryInstructionSetAtAnySize) {
  RandomStream random(11);
  for (int trial = 0; trial < 60; ++trial) {
    const at::ScalarType type = trial % 2 == 0 ? at::kDouble : at::kFloat;
    const double tolerance = type == at::kFloat ? 1e-5 : 1e-13;
    // A third of the trials have whole vectors only, and the larger sizes span several panels.
    const int64_t channels = 1 + random.below(4);
    const int64_t n = 1 + random.below(trial % 4 < 2 ? 9 : 500);
    const int64_t in = 1 + random.below(trial % 5 < 2 ? 4 : 300);
    const int64_t out = trial % 3 == 0 ? 16 * (1 + random.below(9)) : 1 + random.below(140);
    const auto normal = [&](at::IntArrayRef shape) { return random.normal(shape).to(type); };
    const Tensor a = normal({channels, n, in}), d = normal({channels, n, out});
    const Tensor w = normal({in, out}), bias = normal({out}), q = normal({n});

    const Tensor aw = at::einsum("cni,io->cno", {a.to(at::kDouble), w.to(at::kDouble)});
    const Tensor biased = aw.clone();
    biased[0] += bias;
    const auto outer = [&](const Tensor& right) {
      return w + at::einsum("cni,cno->io", {a.to(at::kDouble), right.to(at::kDouble)});
    };
    for (const InstructionSet set : instruction_sets()) {
      SCOPED_TRACE(std::format("{}: {} by {}", name_of(set), describe(a.sizes()), out));
      const Products products(set);
      EXPECT_LT(relative_error(products.of(a, w), aw), tolerance);
      EXPECT_LT(relative_error(products.of(a, w.t().contiguous().t(), bias), biased), tolerance);
      Tensor sum = d.clone();
      products.add(a, w, sum);
      EXPECT_LT(relative_error(sum, d + aw), tolerance);
      products.add_outer(a, d, {}, sum = w.clone());
      EXPECT_LT(relative_error(sum, outer(d)), tolerance);
      products.add_outer(a, d, q, sum = w.clone());
      EXPECT_LT(relative_error(sum, outer(d * q.unsqueeze(1))), tolerance);
      products.add_paired(a, w, bias, d, sum = at::ones({channels, n}, type));
      EXPECT_LT(relative_error(sum, 1 + (biased * d).sum(2)), tolerance);
    }
  }
}

}  // namespace
}  // namespace residua
