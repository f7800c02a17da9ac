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

}  // namespace
}  // namespace residua
