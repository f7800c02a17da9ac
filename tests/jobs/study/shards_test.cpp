#include "jobs/study/shards.hpp"

#include <algorithm>
#include <random>
#include <set>

#include "core/random.hpp"
#include "tests/support/testing.hpp"

namespace residua {
namespace {

/// One reference, and for each seed a prefix with two arms.
std::vector<TaskNode> forked_study(int seeds, double prefix_cost, double arm_cost) {
  std::vector<TaskNode> tasks{{.cost = 1}};
  for (int seed = 0; seed < seeds; ++seed) {
    const std::size_t prefix = tasks.size();
    tasks.push_back({.needs = {0}, .cost = prefix_cost});
    tasks.insert(tasks.end(), 2, {.needs = {0, prefix}, .cost = arm_cost});
  }
  return tasks;
}

std::vector<std::size_t> shard_counts(const std::vector<ShardStage>& stages) {
  std::vector<std::size_t> counts(stages.size());
  std::ranges::transform(stages, counts.begin(), &ShardStage::size);
  return counts;
}

/// Every unfinished task is in one shard, with its needs there or in an earlier stage.
void expect_sound(const std::vector<TaskNode>& tasks, const std::vector<ShardStage>& stages) {
  std::vector<const Shard*> shard_of(tasks.size());
  std::vector<std::size_t> stage_of(tasks.size());
  for (std::size_t s = 0; s < stages.size(); ++s) {
    for (const Shard& shard : stages[s]) {
      ASSERT_FALSE(shard.tasks.empty());
      for (const std::size_t task : shard.tasks) {
        ASSERT_EQ(std::exchange(shard_of[task], &shard), nullptr);
        stage_of[task] = s;
      }
    }
  }
  for (std::size_t i = 0; i < tasks.size(); ++i) {
    ASSERT_EQ(shard_of[i] == nullptr, tasks[i].is_finished);
    for (const std::size_t need : tasks[i].needs) {
      if (!shard_of[i] || !shard_of[need]) continue;
      ASSERT_TRUE(shard_of[need] == shard_of[i] || stage_of[need] < stage_of[i]);
    }
  }
}

TEST(Shards, ASharedPrerequisiteIsAnEarlierStage) {
  // A long prefix keeps its short arms, while long arms are worth a stage of their own.
  EXPECT_THAT(shard_counts(split_into_shards(forked_study(5, 100, 10), {.shards = 100})),
              ElementsAre(1, 5));
  EXPECT_THAT(shard_counts(split_into_shards(forked_study(5, 10, 100), {.shards = 100})),
              ElementsAre(1, 5, 10));
}

TEST(Shards, StagesThatGainNothingAreMerged) {
  const auto tasks = forked_study(5, 10, 100);
  EXPECT_THAT(shard_counts(split_into_shards(tasks, {.shards = 5})), ElementsAre(1, 5));
  EXPECT_THAT(shard_counts(split_into_shards(tasks, {.shards = 1})), ElementsAre(1));
  EXPECT_THAT(shard_counts(split_into_shards(tasks, {.shards = 9, .ranks = 10})), ElementsAre(1));
}

TEST(Shards, FinishedTasksJoinNothing) {
  auto tasks = forked_study(5, 100, 10);
  tasks[0].is_finished = true;
  EXPECT_THAT(shard_counts(split_into_shards(tasks, {.shards = 100})), ElementsAre(5));
  for (TaskNode& task : tasks) task.is_finished = true;
  EXPECT_TRUE(split_into_shards(tasks, {}).empty());
}

TEST(Shards, ShortTasksShareAShardAndRanksAreFilled) {
  std::vector<TaskNode> tasks(20, {.cost = 1});
  EXPECT_THAT(shard_counts(split_into_shards(tasks, {.shards = 100, .ranks = 4})), ElementsAre(5));
  tasks.push_back({.cost = 10});
  const auto stages = split_into_shards(tasks, {.shards = 100});
  ASSERT_THAT(shard_counts(stages), ElementsAre(3));
  for (const Shard& shard : stages[0]) EXPECT_EQ(shard.duration, 10);
}

TEST(Shards, RandomGraphsSplitSoundly) {
  for (unsigned seed = 0; seed < 300; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    std::vector<TaskNode> tasks(1 + random() % 60);
    for (std::size_t i = 0; i < tasks.size(); ++i) {
      tasks[i].cost = static_cast<double>(random() % 20);
      tasks[i].is_finished = random() % 5 == 0;
      for (auto k = random() % 3; k > 0 && i > 0; --k) tasks[i].needs.push_back(random() % i);
    }
    const ShardLimits limits{.shards = 1 + random() % 12, .ranks = 1 + random() % 3};
    const auto stages = split_into_shards(tasks, limits);
    expect_sound(tasks, stages);
    for (const ShardStage& stage : stages) EXPECT_LE(stage.size(), limits.shards);
  }
}

TEST(Shards, AHundredThousandTasksAreBalanced) {
  auto tasks = forked_study(33'333, 1, 1);
  for (std::size_t i = 0; i < tasks.size(); ++i) tasks[i].cost = static_cast<double>(1 + i % 97);
  const auto stages = split_into_shards(tasks, {.shards = 1000});
  expect_sound(tasks, stages);
  ASSERT_THAT(shard_counts(stages), ElementsAre(1, 1000));
  EXPECT_LT(stages[1].front().duration, 1.02 * stages[1].back().duration);
}

TEST(Shards, ALongChainIsOneShard) {
  std::vector<TaskNode> tasks(100'000);
  for (std::size_t i = 1; i < tasks.size(); ++i) tasks[i].needs = {i - 1};
  EXPECT_THAT(shard_counts(split_into_shards(tasks, {.shards = 1000})), ElementsAre(1));
}

TEST(Shards, AStageNeedsGpusForAllOfItsTasksOrForNone) {
  RandomStream random(3);
  for (int trial = 0; trial < 50; ++trial) {
    std::vector<TaskNode> tasks(40);
    for (std::size_t i = 0; i < tasks.size(); ++i) {
      tasks[i].needs_gpu = random.below(2) == 0;
      if (i > 0 && random.below(4) > 0) tasks[i].needs = {random.bits() % i};
    }
    const std::vector<ShardStage> stages = split_into_shards(tasks, {.shards = 3, .ranks = 2});
    expect_sound(tasks, stages);
    for (const ShardStage& stage : stages) {
      std::set<bool> kinds;
      for (const Shard& shard : stage) {
        for (const std::size_t task : shard.tasks) kinds.insert(tasks[task].needs_gpu);
      }
      EXPECT_EQ(kinds.size(), 1U);
    }
  }
}

}  // namespace
}  // namespace residua
