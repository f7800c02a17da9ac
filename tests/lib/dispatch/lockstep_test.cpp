// These run alone, and again on three ranks. Every rank takes part in every test.
#include "dispatch/lockstep.hpp"

#include "core/error.hpp"
#include "tests/support/testing.hpp"

namespace residua {
namespace {

TEST(Lockstep, RankZeroThrowsAnotherRanksFaultAndTheRestLeaveItToRankZero) {
  const Ranks ranks(MPI_COMM_WORLD);
  const auto fail_on_last = [&] {
    together(ranks, [&] {
      if (ranks.rank() + 1 < ranks.size()) return;
      throw InputError({.file = "a.h5", .cause = "is bad", .remedy = "mend it"});
    });
  };
  if (ranks.rank() == 0) {
    EXPECT_EQ(input_error(fail_on_last), "a.h5: is bad\n  fix: mend it");
  } else {
    EXPECT_THROW(fail_on_last(), FailureOnRankZero);
  }
}

TEST(Lockstep, GathersInOrderAlsoAfterAFailureThatLeftItemsUntaken) {
  const Ranks ranks(MPI_COMM_WORLD);
  const std::vector<std::string> long_items(2, std::string(1 << 20, 'x'));
  EXPECT_ANY_THROW(gather_in_order(
      ranks, long_items, [](std::string_view) { throw std::runtime_error("the disk is full"); }));

  const auto items_of = [](int rank) {
    return std::vector(rank == 1 ? 0 : 2, std::to_string(rank));
  };
  std::string taken;
  gather_in_order(ranks, items_of(ranks.rank()), [&](std::string_view item) { taken += item; });
  std::string all;
  for (int rank = 0; rank < ranks.size(); ++rank) all += join(items_of(rank), "");
  EXPECT_EQ(taken, ranks.rank() == 0 ? all : "");
}

}  // namespace
}  // namespace residua
