#include "jobs/study/shards.hpp"

#include <algorithm>
#include <functional>
#include <queue>
#include <span>
#include <unordered_map>
#include <utility>

namespace residua {
namespace {

using Level = std::vector<std::size_t>;

/// How much longer a stage may become in order to save another, with its wait in the queue.
constexpr double merging_allowance = 1.5;

/// The unfinished tasks, each one level before the earliest of its dependants. If some need GPUs,
/// those take the odd levels, and the others the even ones.
std::vector<Level> levels_of(const std::vector<TaskNode>& tasks) {
  std::vector<std::size_t> height(tasks.size());
  const bool has_gpus = std::ranges::any_of(tasks, &TaskNode::needs_gpu);
  std::vector<Level> levels;
  for (std::size_t i = tasks.size(); i-- > 0;) {
    if (tasks[i].is_finished) continue;
    if (has_gpus && (height[i] % 2 == 1) != tasks[i].needs_gpu) ++height[i];
    for (const std::size_t need : tasks[i].needs) {
      height[need] = std::max(height[need], height[i] + 1);
    }
    levels.resize(std::max(levels.size(), height[i] + 1));
    levels[height[i]].push_back(i);
  }
  std::erase(levels, Level());
  std::ranges::reverse(levels);
  for (Level& level : levels) std::ranges::reverse(level);
  return levels;
}

struct Load {
  double work = 0;
  double chain = 0;  ///< The cost of the longest sequence of tasks that need each other.

  void add(const Load& other) {
    work += other.work;
    chain = std::max(chain, other.chain);
  }
  double duration(std::size_t ranks) const {
    return std::max(work / static_cast<double>(ranks), chain);
  }
};

struct TaskGroup {
  std::vector<std::size_t> tasks{};
  Load load{};
};

/// A stage that grows level by level: the groups that its tasks form, as disjoint sets.
class GrowingStage {
 public:
  GrowingStage(const std::vector<TaskNode>& tasks, ShardLimits limits)
      : tasks_(&tasks), limits_(limits) {}

  void add(const Level& level) {
    for (const std::size_t task : level) add_task(task);
  }

  /// A lower bound, with every shard in use.
  double duration() const {
    return std::max(longest_group_, work_ / static_cast<double>(limits_.shards * limits_.ranks));
  }

  /// Most work first.
  std::vector<TaskGroup> groups() {
    std::vector<TaskGroup> groups(members_.size());
    for (std::size_t k = 0; k < members_.size(); ++k) {
      groups[root(k)].tasks.push_back(members_[k].task);
      groups[k].load = members_[k].group;
    }
    std::erase_if(groups, [](const TaskGroup& group) { return group.tasks.empty(); });
    std::ranges::stable_sort(groups, std::greater(), [](const auto& g) { return g.load.work; });
    return groups;
  }

 private:
  struct Member {
    std::size_t task;
    std::size_t parent;
    double chain;  ///< The longest that ends with this task.
    Load group;    ///< Valid at a root.
  };

  std::size_t root(std::size_t k) {
    while (members_[k].parent != k) k = members_[k].parent = members_[members_[k].parent].parent;
    return k;
  }

  void add_task(std::size_t task) {
    const double cost = (*tasks_)[task].cost;
    const std::size_t own = places_[task] = members_.size();
    Member& member = members_.emplace_back(task, own, cost, Load{.work = cost});
    for (const std::size_t need : (*tasks_)[task].needs) {
      const auto place = places_.find(need);
      if (place == places_.end()) continue;
      member.chain = std::max(member.chain, members_[place->second].chain + cost);
      if (const std::size_t other = root(place->second); other != own) {
        member.group.add(members_[other].group);
        members_[other].parent = own;
      }
    }
    member.group.add({.chain = member.chain});
    work_ += cost;
    longest_group_ = std::max(longest_group_, member.group.duration(limits_.ranks));
  }

  const std::vector<TaskNode>* tasks_;
  ShardLimits limits_;
  std::vector<Member> members_;
  std::unordered_map<std::size_t, std::size_t> places_;  ///< From a task to its member.
  double work_ = 0;
  double longest_group_ = 0;
};

/// How many of the first levels make one stage.
std::size_t levels_to_merge(const std::vector<TaskNode>& tasks, std::span<const Level> levels,
                            ShardLimits limits) {
  GrowingStage merged(tasks, limits);
  double apart = 0;
  for (std::size_t count = 0; count < levels.size(); ++count) {
    if (tasks[levels[count].front()].needs_gpu != tasks[levels[0].front()].needs_gpu) return count;
    GrowingStage alone(tasks, limits);
    alone.add(levels[count]);
    merged.add(levels[count]);
    apart += alone.duration();
    if (count > 0 && merged.duration() > merging_allowance * apart) return count;
  }
  return levels.size();
}

template <class Item>
using LeastFirst = std::priority_queue<Item, std::vector<Item>, std::greater<>>;

/// How many shards hold the groups so that none outlasts the longest group.
std::size_t useful_shards(const std::vector<TaskGroup>& groups, std::size_t ranks) {
  double longest = 0;
  for (const TaskGroup& group : groups) longest = std::max(longest, group.load.duration(ranks));
  const double capacity = longest * static_cast<double>(ranks) * (1 + 1e-9);
  LeastFirst<double> filled;
  for (const TaskGroup& group : groups) {
    double work = group.load.work;
    if (!filled.empty() && filled.top() + work <= capacity) {
      work += filled.top();
      filled.pop();
    }
    filled.push(work);
  }
  return filled.size();
}

ShardStage pack(const std::vector<TaskGroup>& groups, ShardLimits limits) {
  ShardStage shards(std::min(limits.shards, useful_shards(groups, limits.ranks)));
  std::vector<Load> loads(shards.size());
  LeastFirst<std::pair<double, std::size_t>> by_work;
  for (std::size_t k = 0; k < shards.size(); ++k) by_work.emplace(0, k);
  for (const TaskGroup& group : groups) {
    const std::size_t k = by_work.top().second;
    by_work.pop();
    shards[k].tasks.insert(shards[k].tasks.end(), group.tasks.begin(), group.tasks.end());
    loads[k].add(group.load);
    shards[k].duration = loads[k].duration(limits.ranks);
    by_work.emplace(loads[k].work, k);
  }
  for (Shard& shard : shards) std::ranges::sort(shard.tasks);
  std::ranges::stable_sort(shards, std::greater(), &Shard::duration);
  return shards;
}

}  // namespace

std::vector<ShardStage> split_into_shards(const std::vector<TaskNode>& tasks, ShardLimits limits) {
  const std::vector<Level> levels = levels_of(tasks);
  std::vector<ShardStage> stages;
  for (std::span<const Level> left = levels; !left.empty();) {
    const std::size_t count = levels_to_merge(tasks, left, limits);
    GrowingStage stage(tasks, limits);
    for (const Level& level : left.first(count)) stage.add(level);
    stages.push_back(pack(stage.groups(), limits));
    left = left.subspan(count);
  }
  return stages;
}

}  // namespace residua
