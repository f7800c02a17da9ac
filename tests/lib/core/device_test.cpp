#include "core/device.hpp"

#include "tests/support/testing.hpp"

namespace residua {
namespace {

TEST(FlushDenormals, HoldsOnlyWhileAlive) {
  const auto denormal = [] { return (at::full({16}, 1e-30F) * 1e-10F).sum().item<float>(); };
  {
    const FlushDenormals outer;
    {
      const FlushDenormals inner;
    }
    EXPECT_EQ(denormal(), 0);
  }
  EXPECT_GT(denormal(), 0);
}

TEST(StrictGpuArithmetic, TurnsOffTf32UntilTheLastOneEnds) {
  const auto modes = [] {
    const at::Context& context = at::globalContext();
    return std::pair(context.float32Precision(at::Float32Backend::CUDA, at::Float32Op::CONV),
                     context.deterministicCuDNN());
  };
  const auto usual = std::pair(at::Float32Precision::TF32, false);
  EXPECT_EQ(modes(), usual);
  auto first = std::make_unique<StrictGpuArithmetic>();
  auto second = std::make_unique<StrictGpuArithmetic>();
  first.reset();
  EXPECT_EQ(modes(), std::pair(at::Float32Precision::IEEE, true));
  second.reset();
  EXPECT_EQ(modes(), usual);
}

}  // namespace
}  // namespace residua
