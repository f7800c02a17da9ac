#include "jobs/study/worker.hpp"

#include "dispatch/dispatch.hpp"
#include "io/result_file.hpp"
#include "jobs/study/study_status.hpp"
#include "jobs/study/task_checkpoints.hpp"
#include "tests/support/simulated_device.hpp"
#include "tests/support/testing.hpp"

namespace residua {
namespace {

/// A task that offers a checkpoint and reports progress before it ends.
Task saving_task(int number, std::vector<TaskIndex> needs = {}) {
  const auto run = [](const TaskContext& context) {
    const Checkpoints checkpoints = checkpoints_of(context);
    if (!checkpoints.resumed) {
      context.progress(0.1, "");
      checkpoints.offer([] {
        State state;
        state.put("x", at::ones({1}));
        return state;
      });
      context.progress(0.5, "");
    }
    ResultWriter(context.out, {.kind = "k"}).commit();
  };
  return {.kind = "k",
          .settings = number,
          .needs = std::move(needs),
          .cost = 100,
          .run = run,
          .keeps_checkpoints = true};
}

struct StudyOnDisk : testing::Test {
  StudyOnDisk() { plan.begin_study("s", "training", "desk"); }

  ScratchFolder scratch;
  StudyFolder folder{scratch.path()};
  Plan plan;
};

TEST_F(StudyOnDisk, ATaskLeavesIsolationOnceItHasSavedProgress) {
  plan.add(saving_task(0));
  const CrashedTasks crashed{{0, {.policy = {.action = RetryPolicy::Action::run_alone}}}};
  Worker worker(plan, folder, at::kCPU,
                {.run = "r", .ranks = 2, .crashed = crashed, .checkpoint_seconds = 0});
  EXPECT_THROW(worker.perform(0, ignore_progress), IsolationEnded);
  EXPECT_EQ(folder.status(plan.id(0)).state, TaskState::pending);
  EXPECT_EQ(worker.perform(0, ignore_progress), "");
  EXPECT_EQ(worker.perform(0, ignore_progress), Worker::found_finished);
}

TEST_F(StudyOnDisk, OnlyAFailureThatBreaksTheDeviceEndsTheProcess) {
  const SimulatedDevice simulated;
  for (const bool breaks : {false, true}) {
    plan.add({.kind = "k", .settings = breaks, .run = [&, breaks](const TaskContext& context) {
                if (breaks) simulated.break_down();
                at::ones({2}, context.device).view({3});
              }});
  }
  Worker worker(plan, folder, simulated.device(), {.run = "r"});
  EXPECT_THROW(worker.perform(0, ignore_progress), std::runtime_error);
  EXPECT_EQ(folder.status(plan.id(0)).state, TaskState::failed);
  EXPECT_EXIT(worker.perform(1, ignore_progress), testing::KilledBySignal(SIGABRT),
              "is unusable after this failure.*illegal memory access");
  EXPECT_NE(folder.status(plan.id(1)).state, TaskState::failed);
}

TEST_F(StudyOnDisk, StatusTellsEveryStateAndTheTimeLeft) {
  const TaskIndex failed = plan.add(saving_task(0));
  plan.add(saving_task(2, {plan.add(saving_task(1, {failed}))}));
  const TaskIndex running = plan.add(saving_task(3));
  plan.add(saving_task(4));
  Worker(plan, folder, at::kCPU, {.run = "r"}).perform(plan.add(saving_task(5)), ignore_progress);
  folder.store(plan.studies().front());
  folder.store_failure(plan.id(failed), "no luck");
  folder.store_failure(plan.id(running), "no luck the last time");
  Attempts(folder.root()).begin(plan.id(running), {.run = "r"});

  const auto status_when = [&](double seconds) {
    const Heartbeat beat(folder.root(), "r", [&] {
      return RunStatus{.process = ProcessId::own(),
                       .pace = 5,
                       .tasks = {{plan.id(running), {.share = 0.25, .seconds = seconds}}}};
    });
    return study_status(folder);
  };
  const StudyStatus status = status_when(1);
  std::vector<std::string> states;
  states.reserve(status.tasks.size());
  for (const TaskReport& task : status.tasks)
    states.push_back(task.is_blocked ? "blocked" : task.state());
  EXPECT_THAT(states, ElementsAre("failed", "blocked", "blocked", "running", "pending", "done"));
  EXPECT_THAT(status.tasks[2].status.cause, HasSubstr(plan.id(failed)));
  EXPECT_EQ(status.core_seconds_left, 75 + 100);
  EXPECT_EQ(status.seconds_left, 175 / 5);
  EXPECT_EQ(status_when(20).seconds_left, 60);
  EXPECT_EQ(study_status(folder).seconds_left, std::nullopt);
}

}  // namespace
}  // namespace residua
