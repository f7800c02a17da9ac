// These run alone, and again on three ranks. Every rank takes part in every test.
#include "dispatch/dispatch.hpp"

#include <atomic>
#include <ctime>
#include <map>
#include <set>
#include <thread>

#include "tests/support/testing.hpp"

namespace residua {
namespace {

using namespace std::chrono_literals;

struct Mpi : testing::Environment {
  void SetUp() override {
    int provided = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &provided);
    ASSERT_EQ(provided, MPI_THREAD_MULTIPLE);
  }
  void TearDown() override { MPI_Finalize(); }
};

const auto* const mpi = testing::AddGlobalTestEnvironment(new Mpi);

struct Log : DispatchObserver {
  void started(std::size_t task, int rank) override { rank_of[task] = rank; }
  void progressed(std::size_t task, double share, std::string_view remark) override {
    progress[task] = std::format("{} {}", share, remark);
  }
  void finished(std::size_t task, std::string_view remark) override {
    order.push_back(task);
    remarks[task] = remark;
    ++ended;
  }
  void failed(std::size_t task, std::string_view cause,
              const std::vector<std::size_t>& others) override {
    causes[task] = cause;
    blocked.insert(others.begin(), others.end());
    ++ended;
  }

  std::map<std::size_t, int> rank_of;
  std::map<std::size_t, std::string> progress, remarks, causes;
  std::vector<std::size_t> order;
  std::set<std::size_t> blocked;
  std::atomic<std::size_t> ended = 0;
};

/// Gives up after a minute, so that a broken scheduler fails the test rather than hangs it.
void hold_until(const std::function<bool()>& condition) {
  const Stopwatch clock;
  while (!condition() && clock.seconds() < 60) std::this_thread::sleep_for(1ms);
}

TEST(Dispatch, RunsEachTaskOnceAfterItsNeedsAndForwardsItsNews) {
  const Ranks ranks(MPI_COMM_WORLD);
  std::vector<TaskNode> tasks(60);
  for (std::size_t i = 4; i < tasks.size(); ++i) tasks[i].needs = {i / 4 - 1, i - 4};
  Log log;
  const Work work = [&](std::size_t task, const Progress& progress) {
    progress(0.5, std::to_string(task));
    return std::format("{} on {}", task, ranks.rank());
  };
  dispatch(ranks, TaskQueue(tasks), work, log);
  if (ranks.rank() != 0) return;

  ASSERT_EQ(log.order.size(), tasks.size());
  std::set<std::size_t> seen;
  std::set<int> used;
  for (const std::size_t task : log.order) {
    for (const std::size_t need : tasks[task].needs) EXPECT_TRUE(seen.contains(need));
    EXPECT_TRUE(seen.insert(task).second);
    used.insert(log.rank_of[task]);
    EXPECT_EQ(log.remarks[task], std::format("{} on {}", task, log.rank_of[task]));
    EXPECT_EQ(log.progress[task], std::format("0.5 {}", task));
  }
  EXPECT_EQ(std::ssize(used), ranks.size());
}

TEST(Dispatch, AFailureBlocksOnlyItsDependants) {
  const Ranks ranks(MPI_COMM_WORLD);
  const std::string cause(100'000, 'x');  // Too long for MPI to send before it is received.
  Log log;
  const Work work = [&](std::size_t task, const Progress&) -> std::string {
    if (task == 0) throw std::runtime_error(cause);
    return "";
  };
  dispatch(ranks, TaskQueue({{}, {}, {.needs = {0, 1}}, {.needs = {2}}, {.needs = {1}}}), work,
           log);
  if (ranks.rank() != 0) return;
  EXPECT_THAT(log.order, ElementsAre(1, 4));
  EXPECT_THAT(log.blocked, ElementsAre(2, 3));
  EXPECT_TRUE(log.causes[0] == cause);
}

TEST(Dispatch, WorkersStayFedAndFailuresShowWhileRankZeroIsHeld) {
  const Ranks ranks(MPI_COMM_WORLD);
  if (ranks.size() == 1) GTEST_SKIP() << "needs several ranks";
  const std::vector<TaskNode> tasks(40);
  Log log;
  // Rank zero's first task ends only when all the others have, and it never calls MPI.
  const Work work = [&](std::size_t task, const Progress&) -> std::string {
    if (ranks.rank() == 0) hold_until([&] { return log.ended + 1 >= tasks.size(); });
    if (task == 20) throw std::runtime_error("broken");
    return std::to_string(log.ended);
  };
  dispatch(ranks, TaskQueue(tasks), work, log);
  if (ranks.rank() != 0) return;
  const auto on_zero = [](const auto& entry) { return entry.second == 0; };
  EXPECT_EQ(std::ranges::count_if(log.rank_of, on_zero), 1);
  EXPECT_EQ(log.rank_of[log.order.back()], 0);
  EXPECT_EQ(log.remarks[log.order.back()], "39");
  EXPECT_EQ(log.causes[20], "broken");
}

TEST(Dispatch, IdleRanksSleep) {
  const Ranks ranks(MPI_COMM_WORLD);
  Log log;
  const Work work = [](std::size_t, const Progress&) -> std::string {
    std::this_thread::sleep_for(1s);
    return "";
  };
  const std::clock_t before = std::clock();
  dispatch(ranks, TaskQueue(std::vector<TaskNode>(1)), work, log);
  EXPECT_LT(static_cast<double>(std::clock() - before) / CLOCKS_PER_SEC, 0.15);
}

TEST(Dispatch, APostponedTaskIsOfferedAgain) {
  const Ranks ranks(MPI_COMM_WORLD);
  Log log;
  bool has_postponed = false;
  const Work work = [&](std::size_t task, const Progress&) -> std::string {
    if (task == 0 && !std::exchange(has_postponed, true)) throw Postponed("not yet");
    return "";
  };
  dispatch(ranks, TaskQueue({{}, {.needs = {0}}, {}}), work, log);
  if (ranks.rank() != 0) return;
  EXPECT_THAT(log.order, testing::UnorderedElementsAre(0, 1, 2));
  EXPECT_TRUE(log.causes.empty());
}

TEST(Dispatch, EndsAtOnceWithNothingToDo) {
  const Ranks ranks(MPI_COMM_WORLD);
  Log log;
  dispatch(ranks, TaskQueue({{.is_finished = true}}), nullptr, log);
  EXPECT_TRUE(log.rank_of.empty());
  EXPECT_EQ(ranks.least(7 - ranks.rank()), 8 - ranks.size());
}

}  // namespace
}  // namespace residua
