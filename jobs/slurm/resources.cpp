#include "jobs/slurm/resources.hpp"

#include <algorithm>
#include <cmath>
#include <format>
#include <numeric>

#include "core/cuda.hpp"

namespace residua {
namespace {

/// In each rank: the program, its libraries, and the estimate of a run's error.
constexpr double program_bytes = 7e8;
/// What each thread but the first adds to a network's speed.
constexpr double thread_gain = 0.8;

bool runs_on_gpu(const Site& site, const Task& task) { return site.uses_gpus && task.uses_gpu; }

/// The sum of the `count` largest.
double sum_of_largest(std::vector<double> bytes, int64_t count) {
  std::ranges::sort(bytes, std::greater());
  return std::reduce(bytes.begin(), bytes.begin() + std::min(count, std::ssize(bytes)));
}

std::string describe_hours(double seconds) {
  if (seconds < 3600) return std::format("{:.3g} min", seconds / 60);
  return seconds < 36000 ? std::format("{:.1f} h", seconds / 3600)
                         : std::format("{:.0f} h", seconds / 3600);
}

std::string if_faster(const Site& site, const Task& task) {
  return std::format(", or raise `{}` if the estimate is too high",
                     runs_on_gpu(site, task) ? "gpu_speed" : "core_speed");
}

}  // namespace

double seconds_on(const Site& site, const Task& task) {
  if (runs_on_gpu(site, task)) return task.cost / site.gpu_speed;
  const double threads = task.uses_gpu ? static_cast<double>(site.threads) : 1;
  return task.cost / (site.core_speed * (1 + thread_gain * (threads - 1)));
}

StageMemory memory_of(const ShardStage& stage, const Plan& plan, const Site& site) {
  const auto on_gpu = [&](const Task& task) {
    return runs_on_gpu(site, task) ? task.gpu_memory : 0;
  };
  const auto on_host = [&](const Task& task) { return task.memory - on_gpu(task); };
  const int64_t gpus = std::max<int64_t>(1, site.gpus_per_node().value_or(site.tasks_per_node));
  const int64_t ranks_per_gpu = (site.tasks_per_node + gpus - 1) / gpus;
  StageMemory most;
  for (const Shard& shard : stage) {
    std::vector<double> host;
    std::vector<double> device;
    for (const TaskIndex index : shard.tasks) {
      const Task& task = plan.tasks()[index];
      host.push_back(on_host(task));
      device.push_back(on_gpu(task));
      if (!most.largest || host.back() > on_host(*most.largest)) most.largest = &task;
      if (!most.largest_on_gpu || device.back() > on_gpu(*most.largest_on_gpu)) {
        most.largest_on_gpu = &task;
      }
    }
    most.node = std::max(most.node, sum_of_largest(host, site.tasks_per_node) +
                                        program_bytes * static_cast<double>(site.tasks_per_node));
    most.gpu = std::max(most.gpu, sum_of_largest(device, ranks_per_gpu));
  }
  return most;
}

std::string describe_gigabytes(double bytes) { return std::format("{:.3g}G", bytes / 0x1p30); }

void Shortages::note(Kind kind, double needed, double given, const Fault& fault) {
  if (given <= 0 || needed <= given) return;
  if (auto& worst = worst_[kind]; needed / given > worst.first) worst = {needed / given, fault};
}

void Shortages::add(const ShardStage& stage, const Plan& plan, const Site& site) {
  if (stage.empty()) return;
  const StageMemory needed = memory_of(stage, plan, site);
  note(Kind::node_memory, needed.node, site.memory_limit(),
       {.cause = std::format("a node's ranks need about {} of memory, and the site gives {} (the "
                             "largest task is {})",
                             describe_gigabytes(needed.node),
                             describe_gigabytes(site.memory_limit()), needed.largest->label),
        .remedy =
            std::format("set `memory` to at least \"{:.0f}G\"{}", std::ceil(needed.node / 0x1p30),
                        site.tasks_per_node > 1 ? ", or lower `tasks_per_node`" : "")});
  note(Kind::gpu_memory, needed.gpu, site.gpu_memory,
       {.cause = std::format("a GPU's tasks need about {} of memory, and `gpu_memory` is {} (the "
                             "largest is {})",
                             describe_gigabytes(needed.gpu), describe_gigabytes(site.gpu_memory),
                             needed.largest_on_gpu->label),
        .remedy = "ask for larger GPUs, one for each rank, or make the task's batch smaller"});
  if (site.time_limit() > 0) add_times(stage, plan, site);
}

void Shortages::add_times(const ShardStage& stage, const Plan& plan, const Site& site) {
  const auto usable = static_cast<double>(site.time_limit() - site.signal_lead);
  const double allowed = usable * static_cast<double>(site.max_requeues + 1);
  const auto seconds = [&](TaskIndex task) { return seconds_on(site, plan.tasks()[task]); };
  const auto unbroken = [&](TaskIndex task) {
    return plan.tasks()[task].keeps_checkpoints ? 0 : seconds(task);
  };
  for (const Shard& shard : stage) {
    const TaskIndex whole = std::ranges::max(shard.tasks, {}, unbroken);
    note(Kind::time, unbroken(whole), usable,
         {.cause = std::format("a job works for {}, but a task that keeps no checkpoints takes "
                               "roughly {} ({})",
                               describe_hours(usable), describe_hours(unbroken(whole)),
                               plan.tasks()[whole].label),
          .remedy = "give more `time`" + if_faster(site, plan.tasks()[whole])});
    const Task& longest = plan.tasks()[std::ranges::max(shard.tasks, {}, seconds)];
    const bool is_crowded =
        std::ssize(stage) >= site.array_cap && seconds_on(site, longest) <= allowed;
    note(Kind::requeues, shard.duration, allowed,
         {.cause = std::format("a job needs roughly {}, but `time` and {} requeues allow {} (its "
                               "longest task is {})",
                               describe_hours(shard.duration), site.max_requeues,
                               describe_hours(allowed), longest.label),
          .remedy = std::format("give more `time`, {}set `max_requeues` to at least {:.0f}{}",
                                is_crowded ? "raise `array_cap`, " : "",
                                std::floor(shard.duration / usable), if_faster(site, longest))});
  }
}

void Shortages::require_none() const {
  if (worst_.empty()) return;
  std::vector<std::string> causes;
  std::vector<std::string> remedies;
  for (const auto& [kind, worst] : worst_) {
    causes.push_back(worst.second.cause);
    remedies.push_back(worst.second.remedy);
  }
  throw InputError({.cause = join(causes, "; and "), .remedy = join(remedies, "; and ")});
}

void require_build_for(const Site& site) {
  if (!site.uses_gpus || is_built_with_cuda() || at::Context::hasCUDART()) return;
  throw InputError(
      {.cause = "the jobs ask for GPUs, but this program was built without CUDA, and would leave "
                "them idle",
       .remedy = "build it with `RESIDUA_CUDA=1 ./run build`, and submit with that program; or ask "
                 "for no GPU, as with --gpus 0 and a partition of CPUs"});
}

}  // namespace residua
