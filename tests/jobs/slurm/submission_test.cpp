#include "jobs/slurm/submission.hpp"

#include "jobs/study/execute.hpp"
#include "tests/support/testing.hpp"

namespace residua {
namespace {

/// Task 0, and tasks 1 to 3 which need it. None is finished.
class Resubmission : public testing::Test {
 protected:
  Resubmission() {
    plan.begin_study("s", "training", "desk");
    plan.add({.kind = "k", .settings = 0});
    for (int i = 1; i <= 3; ++i) plan.add({.kind = "k", .settings = i, .needs = {0}});
  }

  void queue(const std::string& name, const std::vector<TaskIndex>& tasks,
             const std::vector<std::string>& after = {}) {
    EarlierJob job{.record = {.name = name, .id = "7", .shards = tasks.size(), .after = after}};
    for (const TaskIndex task : tasks) job.tasks.push_back(plan.id(task));
    earlier.push_back(job);
  }

  Submission submission(const std::string& out = "out") const {
    return {plan,
            graph_of(plan, std::vector(4, TaskState::pending)),
            earlier,
            {.study = "s", .root = scratch.path() / out}};
  }

  ScratchFolder scratch;
  Plan plan;
  std::vector<EarlierJob> earlier;
};

TEST_F(Resubmission, NewTasksWaitForTheJobThatHoldsTheirNeed) {
  queue("a", {0});
  queue("b", {1}, {"a"});
  queue("old analysis", {}, {"a", "b"});
  const Submission again = submission();
  const auto& jobs = again.record().jobs();
  EXPECT_EQ(again.queued_tasks(), 2);
  ASSERT_EQ(jobs.size(), 2);
  EXPECT_EQ(jobs[0].shards, 2);
  EXPECT_THAT(jobs[0].after, ElementsAre("a"));
  EXPECT_THAT(jobs[1].after, ElementsAre("a", "b", jobs[0].name));
}

TEST_F(Resubmission, AQueuedTaskWhoseNeedWasLostIsSubmittedAfterItsOldJob) {
  queue("b", {1, 2, 3}, {"a"});
  const Submission again = submission();
  EXPECT_EQ(again.queued_tasks(), 0);
  ASSERT_EQ(again.jobs().size(), 3);
  EXPECT_TRUE(again.record().jobs()[0].after.empty());
  EXPECT_THAT(again.record().jobs()[1].after, testing::Contains("b"));
}

TEST_F(Resubmission, AJobThatDoesNotWaitForANeedIsNotReliedOn) {
  queue("b", {1, 2, 3}, {"a"});
  queue("a again", {0});
  EXPECT_EQ(submission().queued_tasks(), 1);
  queue("b again", {1, 2, 3}, {"a again", "b"});
  EXPECT_EQ(submission().queued_tasks(), 4);
}

TEST_F(Resubmission, TheAnalysisIsAddedOnlyIfNoneFollowsEveryJob) {
  queue("a", {0});
  queue("b", {1, 2, 3}, {"a"});
  queue("early analysis", {}, {"a"});
  ASSERT_EQ(submission().jobs().size(), 1);
  EXPECT_EQ(submission().record().jobs()[0].stem, "analysis");
  queue("analysis", {}, {"a", "b"});
  EXPECT_TRUE(submission().jobs().empty());
}

TEST_F(Resubmission, ACopiedRecordClaimsNoJobAndADamagedOneIsNamed) {
  const SubmissionRecord record = submission().record();
  record.store();
  EXPECT_EQ(SubmissionRecord::read_all(scratch.path() / "out").at(0).jobs().size(), 3);
  copy(scratch.path() / "out", scratch.path() / "copy", std::filesystem::copy_options::recursive);
  EXPECT_TRUE(SubmissionRecord::read_all(scratch.path() / "copy").at(0).jobs().empty());
  for (const auto& [text, cause] : {std::pair("{\"format_", "is damaged"),
                                    {"{}", "is damaged"},
                                    {R"({"format_version": 2})", "newer"}}) {
    write_text(record.folder() / "record.json", text);
    EXPECT_THAT(input_error([&] { SubmissionRecord::read_all(scratch.path() / "out"); }),
                HasSubstr(cause));
  }
}

TEST_F(Resubmission, AFolderThatSlurmCannotNameIsRefused) {
  EXPECT_THAT(input_error([&] { submission("a\\b"); }), HasSubstr("backslash"));
}

}  // namespace
}  // namespace residua
