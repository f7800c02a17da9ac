#include "dispatch/task_queue.hpp"

#include <set>

#include "core/random.hpp"
#include "tests/support/testing.hpp"

namespace residua {
namespace {

std::vector<std::size_t> order_alone(TaskQueue queue) {
  std::vector<std::size_t> order;
  while (const auto task = queue.take()) {
    order.push_back(*task);
    queue.finish(*task);
  }
  return order;
}

TEST(TaskQueue, StartsTheHeadOfTheLongestPathFirst) {
  const TaskQueue queue(
      {{.cost = 5}, {.cost = 1}, {.needs = {1}, .cost = 7}, {.cost = 6}, {.cost = 6}});
  EXPECT_THAT(order_alone(queue), ElementsAre(1, 2, 3, 4, 0));
}

TEST(TaskQueue, RunsAnIsolatedTaskLastAndAloneUntilItsIsolationEnds) {
  TaskQueue queue({{.cost = 9, .runs_alone = true}, {.runs_alone = true}, {}, {.needs = {1}}});
  EXPECT_EQ(queue.take(), 2);
  EXPECT_EQ(queue.take(), std::nullopt);
  queue.finish(2);
  EXPECT_EQ(queue.take(), 0);
  EXPECT_EQ(queue.take(), std::nullopt);
  queue.end_isolation(0);
  EXPECT_EQ(queue.take(), 1);
  EXPECT_EQ(queue.take(), std::nullopt);
  queue.finish(1);
  EXPECT_EQ(queue.take(), 0);
  EXPECT_EQ(queue.take(), 3);
}

TEST(TaskQueue, SkipsFinishedTasks) {
  const TaskQueue queue(
      {{.is_finished = true}, {.needs = {0}}, {.needs = {1}, .is_finished = true}, {.needs = {2}}});
  EXPECT_THAT(order_alone(queue), ElementsAre(1, 3));
}

TEST(TaskQueue, RefusesACycle) {
  EXPECT_THROW(TaskQueue({{.needs = {1}}, {.needs = {0}}}), std::invalid_argument);
}

TEST(TaskQueue, RunsExactlyTheTasksWhoseNeedsSucceedInRandomGraphs) {
  for (int trial = 0; trial < 200; ++trial) {
    RandomStream random(trial);
    std::vector<TaskNode> tasks(30);
    std::set<std::size_t> failing, doomed;
    for (std::size_t i = 0; i < tasks.size(); ++i) {
      tasks[i].cost = random.uniform();
      if (random.uniform() < 0.1) failing.insert(i);
      for (int64_t k = i > 0 ? random.below(4) : 0; k > 0; --k) {
        const std::size_t need = tasks[i].needs.emplace_back(random.below(i));
        if (failing.contains(need) || doomed.contains(need)) doomed.insert(i);
      }
    }

    TaskQueue queue(tasks);
    std::vector<std::size_t> running;
    std::multiset<std::size_t> ended, blocked;
    while (!queue.is_over()) {
      while (const auto task = queue.take()) {
        for (const std::size_t need : tasks[*task].needs) ASSERT_TRUE(ended.contains(need));
        running.push_back(*task);
      }
      std::swap(running.at(random.below(std::ssize(running))), running.back());
      const std::size_t task = running.back();
      running.pop_back();
      ended.insert(task);
      if (failing.contains(task)) {
        for (const std::size_t other : queue.fail(task)) blocked.insert(other);
      } else {
        queue.finish(task);
      }
    }
    EXPECT_TRUE(std::ranges::equal(blocked, doomed));
    for (std::size_t i = 0; i < tasks.size(); ++i) EXPECT_EQ(ended.count(i), !doomed.contains(i));
  }
}

}  // namespace
}  // namespace residua
