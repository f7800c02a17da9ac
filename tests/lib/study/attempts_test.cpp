#include "study/attempts.hpp"

#include <format>
#include <fstream>

#include "tests/support/testing.hpp"

namespace residua {
namespace {

namespace fs = std::filesystem;
using Kind = CrashRecord::Kind;
using Action = RetryPolicy::Action;

/// An earlier holder of this process's number.
ProcessId dead_process() {
  ProcessId mark = ProcessId::own();
  mark.start = "0";
  return mark;
}

void age(const Path& file, int minutes) {
  fs::last_write_time(file, fs::file_time_type::clock::now() - std::chrono::minutes(minutes));
}

Action action_after(int count, Kind kind, bool was_alone, const std::string& from = "") {
  const CrashRecord crash{.kind = kind, .was_alone = was_alone, .checkpoint = from};
  return retry_policy(std::vector(count, crash), "").action;
}

TEST(RetryPolicy, SetsAsideOnlyWhatDiedAloneWithoutProgress) {
  EXPECT_EQ(action_after(1, Kind::killed, true), Action::run);
  EXPECT_EQ(action_after(1, Kind::crashed, true), Action::run_alone);
  EXPECT_EQ(action_after(2, Kind::crashed, true), Action::set_aside);
  EXPECT_EQ(action_after(2, Kind::out_of_memory, true), Action::set_aside);
  EXPECT_EQ(action_after(99, Kind::crashed, false), Action::run_alone);
  EXPECT_EQ(action_after(99, Kind::crashed, true, "an earlier checkpoint"), Action::run);
  EXPECT_EQ(action_after(20, Kind::killed, true), Action::run_alone);
  EXPECT_EQ(action_after(25, Kind::killed, true), Action::set_aside);
}

TEST(Attempts, ALivingProcessKeepsItsTaskAndADeadOneLeavesARecord) {
  const ScratchFolder scratch;
  Attempts attempts(scratch.path());
  EXPECT_FALSE(attempts.begin("a", {.run = "first"}));
  EXPECT_TRUE(attempts.begin("a", {.run = "second"}));
  attempts.end("a", "second");
  EXPECT_EQ(attempts.running().at("a").run, "first");

  for (const std::string note : {"SIGBUS", "stop"}) {
    attempts.begin(note, {.run = "first", .process = dead_process()});
    std::ofstream(attempts.file(note), std::ios::app) << note << '\n';
    EXPECT_FALSE(attempts.begin(note, {.run = "second"}));
  }
  ASSERT_EQ(attempts.crashes("SIGBUS").size(), 1);
  EXPECT_EQ(attempts.crashes("SIGBUS").front().signal, "SIGBUS");
  EXPECT_TRUE(attempts.crashes("stop").empty());
}

TEST(Attempts, AnotherMachinesProcessLivesAsLongAsItsHeartbeat) {
  const ScratchFolder scratch;
  const Attempt remote{.run = "far", .process = {.host = "elsewhere", .pid = 7}};
  Attempts(scratch.path()).begin("a", remote);
  age(Attempts(scratch.path()).file("a"), 10);
  {
    const Heartbeat beat(scratch.path(), "far",
                         [&] { return RunStatus{.process = remote.process}; });
    EXPECT_TRUE(Attempts(scratch.path()).begin("a", {.run = "near"}));
  }
  Attempts attempts(scratch.path());
  EXPECT_FALSE(attempts.begin("a", {.run = "near"}));
  EXPECT_EQ(attempts.crashes("a").at(0).kind, Kind::vanished);
}

TEST(Attempts, ACrashOnAnotherMachineCountsAtOnce) {
  const ScratchFolder scratch;
  Attempts attempts(scratch.path());
  attempts.begin("a", {.run = "far", .process = {.host = "elsewhere", .pid = 7}});
  EXPECT_TRUE(attempts.crashes("a").empty());
  std::ofstream(attempts.file("a"), std::ios::app) << "SIGSEGV\n";
  EXPECT_EQ(retry_policy(attempts.crashes("a"), "").action, Action::run_alone);
  EXPECT_FALSE(attempts.begin("a", {.run = "near"}));
}

TEST(Attempts, ATornRecordHoldsNoTaskForLong) {
  const ScratchFolder scratch;
  fs::create_directory(scratch.path() / "running");
  scratch.write("running/a", "{\"run\":");
  Attempts attempts(scratch.path());
  EXPECT_TRUE(attempts.begin("a", {.run = "r"}));
  EXPECT_FALSE(attempts.begin("a", {.run = "r"}));
}

TEST(Attempts, ClearsAwayOnlyTheTemporariesOfTheDead) {
  const ScratchFolder scratch;
  fs::create_directory(scratch.path() / "tasks");
  const auto temporary = [&](const std::string& host, int64_t pid, int minutes) {
    Path file = scratch.write(std::format("tasks/.{}-{}-1f.part", host, pid), "x");
    age(file, minutes);
    return file;
  };
  Attempts attempts(scratch.path());
  attempts.begin("a", {.run = "far", .process = {.host = "node-1", .pid = 7}});
  const std::vector kept{temporary(host_name(), ProcessId::own().pid, 0),
                         temporary("node-1", 7, 600), temporary("node-1", 8, 5),
                         scratch.write("tasks/notes.part", "x")};
  constexpr int no_process = 99'999'999;
  const std::vector removed{temporary(host_name(), no_process, 0), temporary("node-1", 9, 600)};
  attempts.clear_away();
  for (const Path& file : kept) EXPECT_TRUE(fs::exists(file)) << file;
  for (const Path& file : removed) EXPECT_FALSE(fs::exists(file)) << file;

  const Path recent = temporary(host_name(), no_process, 0);
  const Path old = temporary(host_name(), no_process + 1, 5);
  remove_orphans(scratch.path() / "tasks");
  EXPECT_TRUE(fs::exists(recent) && fs::exists(kept[1]));
  EXPECT_FALSE(fs::exists(old));
}

TEST(Machine, ReadsTheTightestQuotaOfNestedControlGroups) {
  const ScratchFolder scratch;
  fs::create_directories(scratch.path() / "job" / "step");
  const Path membership = scratch.write("membership", "0::/job/step\n");
  scratch.write("job/step/cpu.max", "max 100000\n");
  EXPECT_EQ(cpu_quota(membership, scratch.path()), std::nullopt);
  scratch.write("job/cpu.max", "250000 100000\n");
  EXPECT_EQ(cpu_quota(membership, scratch.path()), 2.5);
}

}  // namespace
}  // namespace residua
