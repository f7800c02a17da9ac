#include "jobs/study/plan.hpp"

#include "io/result_file.hpp"
#include "io/toml.hpp"
#include "jobs/study/execute.hpp"
#include "tests/support/testing.hpp"

namespace residua {
namespace {

namespace fs = std::filesystem;

Plan open_plan(const std::vector<std::string>& options = {}) {
  Plan plan(options);
  plan.begin_study("s", "training", "desk");
  return plan;
}

std::string identity(const Task& task, const std::vector<std::string>& options = {}) {
  Plan plan = open_plan(options);
  return plan.id(plan.add(task));
}

std::string identity(const std::string& toml) {
  return identity({.kind = "k", .settings = parse_toml(toml, "f")});
}

/// A task that writes its number.
Task writer(int number) {
  return {.kind = "k", .settings = number, .run = [number](const TaskContext& context) {
            ResultWriter file(context.out, {.kind = "k"});
            file.write("number", at::full({1000}, number, at::kDouble));
            file.commit();
          }};
}

/// Plans and runs one observed task per number.
Plan run_all(const StudyFolder& folder, const std::vector<int>& numbers) {
  Plan plan = open_plan();
  for (const int number : numbers) {
    plan.report(Value::Table{{"seed", number}}, {{"run", plan.add(writer(number))}});
  }
  folder.store(plan.studies().front());
  for (TaskIndex i = 0; i < numbers.size(); ++i)
    execute(plan, i, folder, at::kCPU, ignore_progress);
  return plan;
}

TEST(Identity, FollowsMeaningNotSpelling) {
  EXPECT_EQ(identity("a = 1\n[p]\nx = 2\ny = 3"), identity("p = {y = 3.0, x = 2}\na = 1"));
  EXPECT_NE(identity("[equations]\na = 'u'\nb = 'v'"), identity("[equations]\nb = 'v'\na = 'u'"));
  EXPECT_NE(identity("a = [1, 2]"), identity("a = [2, 1]"));
  EXPECT_NE(identity("a = [[1], 2]"), identity("a = [[1, 2]]"));
  EXPECT_NE(identity("a = 1"), identity("a = '1'"));
  EXPECT_NE(identity("a = 0.1"), identity("a = 0.10000000000000002"));
}

TEST(Identity, CoversRevisionOptionsAndContentsButNotPathsOrLabels) {
  const ScratchFolder scratch;
  const Task task{.kind = "k", .inputs = {scratch.write("a", "1")}};
  EXPECT_EQ(identity(task),
            identity({.kind = "k", .inputs = {scratch.write("b", "1")}, .label = "x", .cost = 9}));
  EXPECT_NE(identity(task), identity({.kind = "k", .inputs = {scratch.write("b", "2")}}));
  EXPECT_NE(identity(task), identity({.kind = "k", .revision = 2, .inputs = task.inputs}));
  EXPECT_NE(identity(task), identity(task, {"-ts_rtol 1e-3"}));
  EXPECT_EQ(identity(task, {"-a_b 1", "-c_d"}), identity(task, {"-c_d", "-a_b 1"}));
}

TEST(Identity, CoversNeedsButNotAHeadStart) {
  Plan plan = open_plan();
  const TaskIndex a = plan.add(writer(1));
  const TaskIndex b = plan.add(writer(2));
  EXPECT_EQ(plan.add(writer(1)), a);
  EXPECT_NE(plan.add({.kind = "k", .needs = {a}}), plan.add({.kind = "k", .needs = {b}}));
  EXPECT_EQ(plan.add({.kind = "k", .head_start = a}), plan.add({.kind = "k"}));
}

TEST(StudyFolder, TakesNoTornOrForeignFileForAResultAndKeepsIt) {
  const ScratchFolder scratch;
  const StudyFolder folder(scratch.path());
  const Plan plan = run_all(folder, {0, 1, 2});
  const std::string hash = folder.status(plan.id(1)).result_hash;
  const auto file = [&](TaskIndex task) { return folder.result(plan.id(task)); };
  fs::copy_file(file(0), file(1), fs::copy_options::overwrite_existing);
  fs::resize_file(file(2), fs::file_size(file(2)) - 100);
  EXPECT_THAT(states_of(plan, folder),
              ElementsAre(TaskState::done, TaskState::pending, TaskState::pending));

  run_all(folder, {0, 1, 2});
  EXPECT_THAT(states_of(plan, folder), testing::Each(TaskState::done));
  EXPECT_EQ(folder.status(plan.id(1)).result_hash, hash);
  EXPECT_EQ(std::distance(fs::directory_iterator(file(0).parent_path()), {}), 5);
}

TEST(StudyFolder, RecordsAFailureUntilTheTaskSucceeds) {
  const ScratchFolder scratch;
  const StudyFolder folder(scratch.path());
  Plan plan = open_plan();
  Task broken = writer(0);
  broken.run = [](const TaskContext&) { throw std::runtime_error("no luck"); };
  plan.add(broken);
  EXPECT_THROW(execute(plan, 0, folder, at::kCPU, ignore_progress), std::runtime_error);
  EXPECT_EQ(folder.status(plan.id(0)).state, TaskState::failed);
  EXPECT_EQ(folder.status(plan.id(0)).cause, "no luck");
  run_all(folder, {0});
  EXPECT_EQ(folder.status(plan.id(0)).state, TaskState::done);
}

TEST(StudyFolder, StoresNothingComputedFromAnInputThatChanged) {
  const ScratchFolder scratch;
  const StudyFolder folder(scratch.path());
  Plan plan = open_plan();
  Task task = writer(0);
  task.inputs = {scratch.write("input", "1")};
  plan.add(task);
  fs::last_write_time(scratch.write("input", "2"), fs::file_time_type());
  EXPECT_THROW(execute(plan, 0, folder, at::kCPU, ignore_progress), std::runtime_error);
  EXPECT_FALSE(fs::exists(folder.result(plan.id(0))));
}

TEST(StudyFolder, ListsAPlanUntilALaterOneCoversItsResults) {
  const ScratchFolder scratch;
  const StudyFolder folder(scratch.path());
  run_all(folder, {0, 1});
  run_all(folder, {0, 1, 2});
  ASSERT_EQ(folder.studies().size(), 1U);
  EXPECT_EQ(folder.studies()[0].observations.size(), 3U);
  run_all(folder, {2, 3});
  EXPECT_EQ(folder.studies().size(), 2U);
}

}  // namespace
}  // namespace residua
