#include "core/memory.hpp"

#include <cmath>

#include "tests/support/testing.hpp"

namespace residua {
namespace {

TEST(Memory, ARefusalGivesThePurposeTheSizeAndTheRemedy) {
  EXPECT_EQ(input_error([] { require_memory(1e6, "a vector", "shorten it"); }), "no error");
  EXPECT_THAT(input_error([] { require_memory(4.5e15, "a matrix", "use fewer rows"); }),
              AllOf(HasSubstr("a matrix needs about 4.5 PB"), HasSubstr("fix: use fewer rows")));
}

TEST(Memory, TheQuotaIsTheLeastLimitOfAnyGroupAbove) {
  const ScratchFolder root;
  create_directories(root.path() / "job/step");
  create_directories(root.path() / "memory/old");
  const auto membership = root.write("cgroup", "4:memory:/old\n1:cpu:/other\n0::/job/step\n");
  root.write("job/step/memory.max", "max\n");
  EXPECT_TRUE(std::isinf(memory_quota(membership, root.path())));
  root.write("job/memory.max", "6000000000\n");
  EXPECT_EQ(memory_quota(membership, root.path()), 6e9);
  root.write("memory/old/memory.limit_in_bytes", "2000000000\n");
  EXPECT_EQ(memory_quota(membership, root.path()), 2e9);
}

}  // namespace
}  // namespace residua
