#include "core/placement.hpp"

#include "tests/support/testing.hpp"

namespace residua {
namespace {

TEST(Placement, RanksTakeTheVisibleGpusInTurn) {
  const auto of_five_ranks = [](int gpus) {
    std::vector<int> taken(5);
    for (int rank = 0; rank < 5; ++rank) taken[rank] = gpu_for(rank, gpus).value_or(-1);
    return taken;
  };
  EXPECT_THAT(of_five_ranks(0), testing::Each(-1));
  EXPECT_THAT(of_five_ranks(1), testing::Each(0));
  EXPECT_THAT(of_five_ranks(4), ElementsAre(0, 1, 2, 3, 0));
}

TEST(Placement, ThreadsKeepWithinTheTightestLimit) {
  EXPECT_EQ(threads_for({.affinity = 16, .local_ranks = 4}), 16);
  EXPECT_EQ(threads_for({.affinity = 64, .local_ranks = 2, .granted_to_rank = 4}), 4);
  EXPECT_EQ(threads_for({.affinity = 32, .local_ranks = 2, .granted_to_node = 6}), 3);
  EXPECT_EQ(threads_for({.affinity = 32, .local_ranks = 2, .granted_to_rank = 8, .quota = 5}), 2);
  EXPECT_EQ(threads_for({.affinity = 2, .granted_to_rank = 8}), 2);
  EXPECT_EQ(threads_for({.affinity = 2.0 / 3, .local_ranks = 3}), 1);
  EXPECT_EQ(threads_for({.affinity = 1.9999999999999998}), 2);
}

}  // namespace
}  // namespace residua
