// Problems in many axes or over a range, and runs that start from others.

#include <format>

#include "io/toml.hpp"
#include "jobs/training/best_recipe.hpp"
#include "jobs/training/resumable_run.hpp"
#include "jobs/training/run_file.hpp"
#include "jobs/training/train.hpp"
#include "pinn/sampling.hpp"
#include "tests/support/testing.hpp"

namespace residua::families_test {
namespace {

Value changed(const std::string& text, const std::string& changes) {
  Value settings = parse_toml(text, "");
  settings.merge(parse_toml(changes, ""));
  return with_best_recipe(settings);
}

Value rod_with(const std::string& changes) {
  return changed(R"toml(
    fields = ["u"]
    domain.r = [0, 1]
    parameters.k = 2
    equations.ode = "u_rr - k^2*u"
    boundary = [{ sides = "r_min", residual = "u - 1" }, { sides = "r_max", residual = "u_r + k*u" }]
    exact.u = "exp(-k*r)"
    reference.grid = [21])toml",
                 changes);
}

Value spring_with(const std::string& changes) {
  return changed(R"toml(
    fields = ["u"]
    domain.t = [0, 2]
    parameters.k = 2
    equations.ode = "u_tt + k^2*u"
    initial = { u = 1, u_t = 0 }
    exact.u = "cos(k*t)"
    train = { windows = 2, tolerance = 1e-4 })toml",
                 changes);
}

TrainingResult scored(const TrainingJob& job) {
  return train(job, {.reference = job.reference().solve(ignore_progress)});
}

constexpr const char* adam = R"toml(
  model = { width = 8, depth = 1 }
  train = { optimizer = "adam", steps = 1000, batch = 32, lr = 0.03 }
)toml";

TEST(Ranges, AreAxesAfterTheDomainsAndWideOnesAreLogarithmic) {
  const TrainingJob job(rod_with(R"toml(
    domain.b = [0, 1]
    domain.z = [0, 1]
    parameters = { k = { range = [0.1, 10] }, Da = { range = [1, 2] }, rate = "k*Da" }
    reference.grid = [3, 3, 3])toml"));
  const std::vector<Axis>& axes = job.problem().axes;
  EXPECT_THAT(names_of(axes), ElementsAre("r", "z", "b", "Da", "k"));
  for (const Tensor& points : {draw_points(axes, {}, 4000, RandomStream(0)),
                               draw_stratified_points(axes, {}, 4000, RandomStream(0))}) {
    EXPECT_NEAR(points.select(1, 3).mean().item<double>(), 1.5, 0.02);
    EXPECT_NEAR(points.select(1, 4).log10().mean().item<double>(), 0, 0.04);
  }
}

TEST(Ranges, OneRunCoversTheFamilyAndKnowsItsError) {
  const TrainingResult run =
      scored(TrainingJob(rod_with("parameters.k = { range = [0.3, 3] }\ntrain.tolerance = 1e-4")));
  const Tensor r = at::linspace(0, 1, 7, at::kDouble);
  const Tensor k = at::linspace(2.9, 0.4, 7, at::kDouble);
  EXPECT_LT(relative_error(TrainedModel(run).predict(at::stack({r, k}, 1))[0], (-k * r).exp()),
            2e-4);
  EXPECT_GT(*run.summary.estimated_error, *run.summary.rel_l2 / 3);
}

TEST(ManyAxes, TenAreTrainedByBothKindsAndScoredInside) {
  std::string text = "fields = ['u']\nexact.u = 's'\n";
  std::string sum = "0";
  std::string laplacian = "u_ab - 1";
  std::vector<std::string> sides;
  for (const char axis : std::string("abcdefghij")) {
    text += std::format("domain.{} = [0, 1]\n", axis);
    sum += std::format(" + {}", axis);
    laplacian += std::format(" + 2*u_{0}{0}", axis);
    sides.push_back(std::format("'{0}_min', '{0}_max'", axis));
  }
  text += std::format(
      "define.s = 'a*b + {}'\nequations.pde = '{}'\nboundary = [{{ sides = [{}], residual = 'u - "
      "s' }}]",
      sum, laplacian, join(sides));
  const TrainingJob job(changed(text, "train.steps = 20"));
  const GridSolution reference = job.reference().solve(ignore_progress);
  ASSERT_TRUE(reference.is_scattered);
  EXPECT_NEAR(reference.coordinates[9].values.var().item<double>(), 1.0 / 12, 2e-3);
  EXPECT_LT(*train(job, {.reference = reference}).summary.rel_l2, 1e-2);
  EXPECT_LT(*train(TrainingJob(changed(text, adam)), {.reference = reference}).summary.rel_l2, 0.1);
}

TEST(ManyAxes, DerivativesThatCannotBeTrainedAreRefused) {
  const auto refusal = [](const std::string& changes) {
    return input_error([&] { TrainingJob(rod_with("reference.grid = [3, 3]\n" + changes)); });
  };
  EXPECT_THAT(refusal("domain.z = [0, 1]\nequations.ode = 'diff(where(r < 0.5, 1, 2)*u_rz, r, z)'"),
              HasSubstr("something jumps inside `diff`"));
  std::string axes;
  for (const char axis : std::string("abcdefghij"))
    axes += std::format("domain.{} = [0, 1]\n", axis);
  EXPECT_THAT(refusal(axes), HasSubstr("it has 11 axes"));
}

TEST(StartingRun, SavesStepsAndFollowsTheWindowsBeyondTheirEnd) {
  const TrainingResult first = train(TrainingJob(spring_with("")));
  const TrainingJob nearby(spring_with("parameters.k = 2.05"));
  const TrainingResult warm = scored(nearby.starting_from(first));
  EXPECT_LT(*warm.summary.rel_l2, 2e-4);
  EXPECT_LT(warm.summary.steps, train(nearby).summary.steps / 2);

  const TrainingJob longer(spring_with("domain.t = [0, 3]"));
  EXPECT_LT(*scored(longer.starting_from(first)).summary.rel_l2, 2e-4);
}

TEST(StartingRun, GivesAnOptimizerTheSameFieldsInOtherSizes) {
  const TrainingResult first = scored(TrainingJob(rod_with(adam)));
  Value still = rod_with(std::string(adam) + "sizes.outputs.u = 8");
  still.merge(parse_toml("train = { steps = 1, lr = 1e-9 }", ""));
  EXPECT_NEAR(*scored(TrainingJob(still).starting_from(first)).summary.rel_l2,
              *first.summary.rel_l2, 1e-5);
}

TEST(StartingRun, CountsByItsNetworksAndIsRefusedWhereItCannotFit) {
  const ScratchFolder folder;
  const TrainingResult first = train(TrainingJob(rod_with("train.steps = 3")));
  const TrainingResult other = train(TrainingJob(rod_with("train.steps = 4")));
  const auto from = [&](const std::string& name, const TrainingResult& run) {
    write_run(folder.path() / name, run, {});
    return TrainingJob(rod_with(
        std::format("train = {{ steps = 2, from = '{}' }}", (folder.path() / name).string())));
  };
  const TrainingJob job = from("first.h5", first);
  write_run(folder.path() / "next.h5", train(job), {});
  std::filesystem::remove(folder.path() / "first.h5");
  const TrainingJob cold(rod_with("train.steps = 2"));
  EXPECT_TRUE(finished_before(from("moved.h5", first), folder.path() / "next.h5"));
  EXPECT_TRUE(finished_before(cold.starting_from(first), folder.path() / "next.h5"));
  EXPECT_FALSE(finished_before(from("other.h5", other), folder.path() / "next.h5"));
  EXPECT_FALSE(finished_before(cold, folder.path() / "next.h5"));

  const auto refusal = [&](const Value& settings) {
    return input_error([&] { TrainingJob(settings).starting_from(first); });
  };
  EXPECT_THAT(refusal(spring_with("")), HasSubstr("its axes are r, and the problem's t"));
  EXPECT_THAT(refusal(rod_with(adam)), HasSubstr("name no optimizer"));
  EXPECT_THAT(refusal(rod_with("model.width = 4")), HasSubstr("remove [model]"));
  EXPECT_THAT(refusal(rod_with("transform.u = 'exp(net)'")), HasSubstr("[transform] for u"));
  EXPECT_THAT(refusal(rod_with("train.from = 'absent.h5'")), HasSubstr("there is no file"));
}

}  // namespace
}  // namespace residua::families_test
