#include "jobs/training/train.hpp"

#include <ATen/Parallel.h>
#include <c10/core/CPUAllocator.h>

#include <csignal>
#include <limits>

#include "core/stop.hpp"
#include "io/toml.hpp"
#include "jobs/reference/solve.hpp"
#include "jobs/training/best_recipe.hpp"
#include "jobs/training/resumable_run.hpp"
#include "jobs/training/run_file.hpp"
#include "tests/support/testing.hpp"

namespace residua {
namespace {

/// u' = -k u, from u = 1.
Value decay_with(const std::string& changes) {
  Value settings = parse_toml(R"toml(
    fields = ["u"]
    domain.t = [0, 1]
    parameters.k = 2
    equations.ode = "u_t + k*u"
    initial.u = 1
    reference.grid = [11])toml",
                              "");
  settings.merge(parse_toml(changes, ""));
  return with_best_recipe(settings);
}

constexpr const char* short_oracle_run = R"toml(
  model = { width = 4, depth = 1 }
  oracle.rows = 8
  train = { optimizer = "adam", method = "oracle", steps = 12, fork = 3, batch = 8, windows = 2 })toml";

TEST(Train, SolvesScoresAndPredictsWithoutFilesOrRuntime) {
  const Value settings = decay_with("exact.u = 'exp(-k*t)'\ntrain.steps = 30");
  const GridSolution reference = solve(settings);
  const Tensor exact = (-2 * at::linspace(0, 1, 11, at::kDouble)).exp();
  EXPECT_LT(relative_error(reference.fields[0].values, exact), 1e-14);

  double share = 0;
  const TrainingResult run = train(
      TrainingJob(settings),
      {.reference = reference, .progress = [&](double now, std::string_view) { share = now; }});
  EXPECT_GT(share, 0);
  const Tensor u = TrainedModel(run).predict(reference.coordinates[0].values.unsqueeze(1))[0];
  EXPECT_LT(relative_error(u, exact), 1e-3);
  EXPECT_NEAR(*run.summary.rel_l2, ((u - exact).norm() / exact.norm()).item<double>(), 1e-12);

  int has_mpi_started = 1;
  MPI_Initialized(&has_mpi_started);
  EXPECT_FALSE(has_mpi_started);
}

TEST(Train, LeavesTheProcessAsItWas) {
  const int threads = at::get_num_threads();
  const c10::Allocator* allocator = c10::GetCPUAllocator();
  train(TrainingJob(decay_with("train.steps = 2")));
  train(TrainingJob(decay_with(short_oracle_run)));
  EXPECT_EQ(at::get_num_threads(), threads);
  EXPECT_EQ(c10::GetCPUAllocator(), allocator);
  volatile float smallest = std::numeric_limits<float>::min();
  EXPECT_GT(smallest / 2, 0);
  EXPECT_EQ(std::signal(SIGTERM, SIG_DFL), SIG_DFL);
}

TEST(Train, LearnsAParameterFromATableInMemory) {
  const Value settings =
      decay_with("parameters.k = { guess = 1 }\ndata = [{ file = 'seen' }]\ntrain.steps = 40");
  const Tensor t = at::linspace(0.2, 1, 5, at::kDouble);
  const TrainingJob job(settings, {{"seen", {{"u", (-3 * t).exp()}, {"t", t}}}});
  EXPECT_TRUE(job.input_files().empty());
  EXPECT_NEAR(train(job).summary.parameters.at("k").number(), 3, 0.01);

  const auto refusal = [&](const std::vector<NamedTensor>& table) {
    return input_error([&] { return TrainingJob(settings, {{"seen", table}}); });
  };
  EXPECT_THAT(refusal({{"u", t}}), HasSubstr("has no column `t`"));
  EXPECT_THAT(refusal({{"t", t}, {"u", t.slice(0, 1)}}), HasSubstr("`u` of shape [4]"));
  EXPECT_THAT(refusal({{"t", t}, {"u", t / 0}}), HasSubstr("`u` that is not finite"));
}

TEST(Train, CarriesOnFromTheCheckpointOfAStop) {
  const TrainingJob job(decay_with(short_oracle_run));
  std::optional<TrainingSnapshot> saved;
  int steps = 0;
  const TrainingOptions stopping{
      .should_stop = [&] { return ++steps == 8; },
      .save_checkpoint = [&](const TrainingSnapshot& snapshot) { saved = snapshot; }};
  EXPECT_THROW(train(job, stopping), Stopped);
  ASSERT_EQ(saved->steps(), 8);
  const TrainingResult resumed = train(job, {.start = saved});
  const TrainingResult whole = train(job);
  EXPECT_EQ(resumed.state, whole.state);
  EXPECT_EQ(resumed.history.series(), whole.history.series());
}

TEST(RunFile, HoldsAllOfAResult) {
  const ScratchFolder folder;
  for (const char* recipe : {short_oracle_run, "train.steps = 3"}) {
    const TrainingJob job(decay_with(std::string("exact.u = 'exp(-k*t)'\n") + recipe));
    const Path first = folder.path() / "first.h5";
    const Path second = folder.path() / "second.h5";
    write_run(first, train(job, {.reference = job.reference().solve(ignore_progress)}));
    write_run(second, read_run(first));
    EXPECT_EQ(Hdf5Reader(first).attributes().at("checksums"),
              Hdf5Reader(second).attributes().at("checksums"));
  }
}

TEST(RunFile, IsTheSameRunWhateverItsKeysOrderAndOmittedDefaults) {
  const ScratchFolder folder;
  const Path path = folder.path() / "run.h5";
  const std::string second_equation =
      std::string(short_oracle_run) + "\nequations.too = 'u_t + 2*u'";
  const TrainingJob job(decay_with(second_equation));
  TrainingResult run = train(job);
  const auto reversed = [](const Value& table) {
    return Value::Table(table.as<Value::Table>().rbegin(), table.as<Value::Table>().rend());
  };
  run.settings["train"] = reversed(run.settings.at("train"));
  for (const char* key : {"sizes", "train.headline", "adam"}) run.settings.erase(key);
  write_run(path, run);
  EXPECT_TRUE(finished_before(job, path));

  run.settings["equations"] = reversed(run.settings.at("equations"));
  write_run(path, run);
  EXPECT_THAT(input_error([&] { return ResumableRun(job, {.path = path, .kind = "training"}); }),
              HasSubstr("in another order"));
}

TEST(Solve, SaysWhyNothingCoversAProblem) {
  EXPECT_THAT(input_error([] { solve(decay_with("reference.solver = 'none'")); }),
              HasSubstr("`reference.solver` is none"));
}

}  // namespace
}  // namespace residua
