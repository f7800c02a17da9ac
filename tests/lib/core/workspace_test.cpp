#include "core/workspace.hpp"

#include "tests/support/testing.hpp"

namespace residua {
namespace {

TEST(Workspace, ReusesTheMemoryOfDeadTensorsOnlyAndOnlyWhileInUse) {
  const Workspace workspace;
  const auto allocations_of_two = [] {
    const int64_t before = Workspace::allocations();
    const Tensor a = at::empty({1000}), b = at::empty({1000});
    EXPECT_NE(a.data_ptr(), b.data_ptr());
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(a.data_ptr()) % 64, 0U);
    return Workspace::allocations() - before;
  };
  {
    const Workspace::Use use(workspace);
    EXPECT_EQ(allocations_of_two(), 2);
    EXPECT_EQ(allocations_of_two(), 0);
  }
  EXPECT_EQ(allocations_of_two(), 2);
}

TEST(Workspace, KeepsNothingAfterItsEndAndItsTensorsOutliveIt) {
  Tensor survivor;
  {
    const Workspace workspace;
    const Workspace::Use use(workspace);
    survivor = at::ones({777});
    const Tensor dead = at::empty({777});
  }
  EXPECT_EQ(survivor.sum().item<float>(), 777);
  survivor.reset();
  const Workspace workspace;
  const Workspace::Use use(workspace);
  const int64_t before = Workspace::allocations();
  const Tensor fresh = at::empty({777});
  EXPECT_EQ(Workspace::allocations() - before, 1);
}

}  // namespace
}  // namespace residua
