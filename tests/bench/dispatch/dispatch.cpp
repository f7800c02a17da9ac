// Times the planning and the dispatch of empty tasks, at three sizes, on the ranks that it is
// given.
#include "dispatch/dispatch.hpp"

#include <algorithm>
#include <format>
#include <iostream>

#include "io/result_file.hpp"
#include "jobs/study/execute.hpp"
#include "jobs/study/worker.hpp"
#include "solvers/petsc/runtime.hpp"

namespace residua {
namespace {

constexpr int repeats = 3;

void write_nothing(const TaskContext& context) {
  ResultWriter(context.out, {.kind = "empty"}).commit();
}

/// As in a training study: one reference, then a prefix and two arms, again and again.
Plan plan_of(int64_t count) {
  Plan plan;
  plan.begin_study("empty", "training", "desk");
  for (int64_t i = 0; i < count; ++i) {
    Task task{.kind = "empty", .settings = Value::Table{{"seed", i}}, .run = write_nothing};
    if (i > 0) task.needs = {0};
    if (i > 0 && (i - 1) % 3 > 0) task.head_start = i - (i - 1) % 3;
    plan.add(std::move(task));
  }
  return plan;
}

struct Tally : DispatchObserver {
  void started(std::size_t /*task*/, int /*rank*/) override {}
  void progressed(std::size_t /*task*/, double /*share*/, std::string_view /*remark*/) override {}
  void finished(std::size_t /*task*/, std::string_view remark) override { done += remark.empty(); }
  void failed(std::size_t /*task*/, std::string_view cause,
              const std::vector<std::size_t>& /*blocked*/) override {
    std::cerr << cause << '\n';
  }

  std::size_t done = 0;
};

void run_all(const Ranks& ranks, const Plan& plan, const Work& work) {
  Tally tally;
  const std::vector states(plan.tasks().size(), TaskState::pending);
  dispatch(ranks, TaskQueue(graph_of(plan, states)), work, tally);
  if (ranks.rank() == 0 && tally.done != states.size()) throw std::runtime_error("tasks were lost");
}

/// The median of a few times, in microseconds per task. Collective.
double time_each(const Ranks& ranks, int64_t count, const std::function<void(int)>& step) {
  std::vector<double> seconds;
  for (int k = 0; k < repeats; ++k) {
    ranks.least(0);
    const Stopwatch clock;
    step(k);
    seconds.push_back(clock.seconds());
  }
  std::ranges::sort(seconds);
  return 1e6 * seconds[repeats / 2] / static_cast<double>(count);
}

void bench(const Path& parent) {
  const Runtime runtime;
  const Ranks ranks(MPI_COMM_WORLD);
  const auto say = [&](const std::string& line) {
    if (ranks.rank() == 0) std::cout << line << '\n' << std::flush;
  };
  say(std::format("{} ranks; medians of {}\n{:>8} {:>14} {:>18} {:>10}", ranks.size(), repeats,
                  "tasks", "plan, us/task", "dispatch, us/task", "tasks/s"));
  for (const int64_t count : {1'000, 10'000, 100'000}) {
    const double planning = time_each(ranks, count, [&](int) { plan_of(count); });
    const Plan plan = plan_of(count);
    const double handing = time_each(ranks, count, [&](int) {
      run_all(ranks, plan, [](std::size_t, const Progress&) { return std::string(); });
    });
    say(std::format("{:>8} {:>14.1f} {:>18.1f} {:>10.0f}", count, planning, handing,
                    1e6 / handing));
  }

  const int64_t count = 300;
  const Plan plan = plan_of(count);
  const std::string run = ranks.broadcast(new_run_name());
  const double storing = time_each(ranks, count, [&](int k) {
    const StudyFolder folder(parent / run / std::to_string(k));
    Worker worker(plan, folder, at::kCPU, {.run = run, .ranks = ranks.size()});
    run_all(ranks, plan, std::bind_front(&Worker::perform, &worker));
  });
  if (ranks.rank() == 0) remove_all(parent / run);
  say(std::format("with an attempt and a synced result for each: {:.1f} ms of a rank per task",
                  1e-3 * storing * ranks.size()));
}

}  // namespace
}  // namespace residua

/// The argument is a folder in which to write for a while.
int main(int argc, char** argv) {
  try {
    residua::bench(argc > 1 ? argv[1] : ".");
    return 0;
  } catch (const std::exception& failure) {
    std::cerr << "error: " << failure.what() << '\n';
    return 1;
  }
}
