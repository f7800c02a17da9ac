#include "pinn/schedule.hpp"

#include "pinn/trainer.hpp"
#include "tests/lib/pinn/coupled_problem.hpp"
#include "tests/support/testing.hpp"

namespace residua {
namespace {

/// The coupled problem with a parameter `a` in its first equation.
std::vector<std::string> with_parameter(std::vector<std::string> assignments) {
  assignments.insert(assignments.begin(),
                     {"parameters.a=0.1", "equations.first=u_t + u*v_x - a*u_xx"});
  return assignments;
}

const std::string stages = "train.curriculum={parameter='a', values=['4*a', 'a'], steps=[1, 3]}";

void run_to(Trainer& trainer, int64_t steps) {
  while (trainer.steps_done() < steps) trainer.step();
}

TEST(Schedule, SharesStepsAmongWindowsAndStages) {
  const Schedule schedule{.windows = {.count = 5, .trained = 3},
                          .curriculum = {.values = {1, 2}, .steps = {100, 300}}};
  std::map<std::pair<int64_t, int64_t>, int> steps;
  for (int n = 0; n < 26; ++n) {
    const Stage stage = schedule.stage_at(n, 26);
    ++steps[{stage.window, stage.level}];
  }
  EXPECT_EQ(steps,
            (decltype(steps){
                {{0, 0}, 2}, {{0, 1}, 6}, {{1, 0}, 2}, {{1, 1}, 7}, {{2, 0}, 2}, {{2, 1}, 7}}));
}

TEST(Schedule, TheScheduleRestartsWithEachWindowOrRunsThrough) {
  const std::vector<std::string> settings{"train.windows=4", "train.lr=1", "train.warmup=2",
                                          "train.decay_steps=5"};
  EXPECT_DOUBLE_EQ(CoupledProblem(settings).recipe.rate(27), 0.9);
  std::vector<std::string> global = settings;
  global.emplace_back("windows.restart_schedule=false");
  EXPECT_DOUBLE_EQ(CoupledProblem(global).recipe.rate(27), std::pow(0.9, 5));
}

TEST(Windows, OverlapButKeepAForcingWithinItsDomain) {
  const CoupledProblem coupled({"train.windows=4", "windows.overlap=0.1"});
  const Windows& windows = coupled.recipe.schedule.windows;
  const Axis second = windows.restricted(coupled.problem, 1).axes.front();
  EXPECT_DOUBLE_EQ(second.min, 0.5);
  EXPECT_DOUBLE_EQ(second.max, 1.05);
  EXPECT_EQ(windows.restricted(coupled.problem, 3).axes.front().max, 2);
  const Tensor times = at::tensor({-1.0, 0.49, 0.5 - 1e-8, 1.99, 2.0});
  EXPECT_THAT(read_back(windows.of_times(coupled.problem, times)), ElementsAre(0, 0, 1, 3, 4));
}

TEST(Windows, TheNextStartsFromTheLastNetworksValuesAndTimeDerivatives) {
  const CoupledProblem coupled({"train.windows=4", "train.condition_batch=5"});
  const Problem next = coupled.recipe.schedule.problem_of(coupled.problem, {.window = 1});
  const Network& first = coupled.recipe.network;
  const Network second = window_network(coupled.problem, coupled.recipe, 1);
  const Tensor before = first.initial_parameters(RandomStream(1));
  const Tensor theta = first.initial_parameters(RandomStream(2));
  const Handover handover = predicted_by(first, before, next);
  // By autograd. The second network sees the start of its window as the first sees time 0.
  const auto gaps = [&](const Tensor& points) {
    const AutogradNetwork last(first, before, points);
    const AutogradNetwork fresh(first, theta, points - at::tensor({0.5, 0.0}));
    return at::stack({fresh(0) - last(0), fresh(1, {1, 0}) - last(1, {1, 0})}).detach();
  };

  PinnObjective objective(next, second, coupled.recipe.batch, theta.options(), handover);
  objective.draw(RandomStream(3));
  ASSERT_TRUE((objective.points(2).select(1, 0) == 0.5).all().item<bool>());
  EXPECT_LT(relative_error(objective.by_family(theta).losses.slice(0, 2, 4),
                           gaps(objective.points(2)).square().mean(1)),
            1e-12);
  const Tensor nodes = grid_points({at::tensor({0.5}), at::linspace(-1, 3, 7, at::kDouble)});
  EXPECT_LT(relative_error(objective.fixed_residuals(theta)[3], gaps(nodes)[1]), 1e-12);

  // ORACLE's rows: with the last network in the fresh one's place, the initial ones vanish.
  const Tensor only_initial = at::tensor({0.0, 0.0, 1.0, 1.0, 0.0});
  const PinnConstraints rows(next, first, only_initial, theta.options(), handover);
  const auto support = rows.draw(48, RandomStream(4));
  EXPECT_LT(support->residual(before).norm().item<double>(), 1e-14);
  EXPECT_LT(relative_error(support->linearise(theta)->residual(), support->residual(theta)), 1e-14);
  EXPECT_GT(support->residual(theta).norm().item<double>(), 0.1);
}

TEST(Windows, RestartTheNetworkOptimizerAndWeightsButKeepTheGates) {
  const CoupledProblem coupled({"train.windows=2", "train.method=oracle", "train.optimizer=adam",
                                "train.warmup=3", "balance.momentum=0.999999"});
  Trainer trainer(coupled.problem, coupled.recipe, at::kCPU);
  run_to(trainer, 1);
  const State began = trainer.state();
  run_to(trainer, 20);
  const Tensor last = trainer.parameters();
  run_to(trainer, 21);
  EXPECT_TRUE(trainer.finished().at(0).parameters.equal(last));
  EXPECT_GT(relative_error(trainer.parameters(), began.at("parameters")), 0.5);
  EXPECT_TRUE(trainer.averaged_parameters().equal(trainer.parameters()));
  const State now = trainer.state();
  for (const auto& [name, tensor] : began.entries()) {
    const bool is_count_or_controller = tensor.dim() == 0 && name.find('/') != std::string::npos;
    if (is_count_or_controller && name != "method/at_bound") {
      EXPECT_TRUE(now.at(name).equal(tensor)) << name;
    }
  }
  EXPECT_EQ(trainer.method().record().count("gates/attempted"), 11);
}

TEST(Curriculum, IsTheRunOnEachValueInTurnWithItsStateKept) {
  // Balancing restarts with each stage, so the stages are whole periods of it.
  const CoupledProblem staged(with_parameter({stages, "balance.every=5"}));
  const CoupledProblem easy(with_parameter({"parameters.a=0.4", "balance.every=5"}));
  const CoupledProblem hard(with_parameter({"balance.every=5"}));
  Trainer whole(staged.problem, staged.recipe, at::kCPU);
  run_to(whole, 40);
  Trainer first(easy.problem, easy.recipe, at::kCPU);
  run_to(first, 10);
  Trainer second(hard.problem, hard.recipe, at::kCPU);
  second.restore(first.state());
  run_to(second, 40);
  EXPECT_TRUE(whole.parameters().equal(second.parameters()));
}

class ScheduleWithMethod : public testing::TestWithParam<std::string> {};

TEST_P(ScheduleWithMethod, ResumesBitForBitFromAnyStep) {
  const CoupledProblem coupled(
      with_parameter({stages, "train.windows=3", "train.steps=24", "train.fork=3", "train.lr=0.05",
                      "train.optimizer=kron", "train.precision=float32",
                      "augmented-lagrangian.every=3", "train.method=" + GetParam()}));
  Trainer whole(coupled.problem, coupled.recipe, at::kCPU);
  run_to(whole, 24);
  State state = Trainer(coupled.problem, coupled.recipe, at::kCPU).state();
  for (int step = 0; step < 24; ++step) {
    Trainer trainer(coupled.problem, coupled.recipe, at::kCPU);
    trainer.restore(state);
    trainer.step();
    state = trainer.state();
  }
  EXPECT_EQ(state, whole.state());
  EXPECT_EQ(state.count("finite_steps"), 24);
}

INSTANTIATE_TEST_SUITE_P(Trainer, ScheduleWithMethod,
                         testing::Values("oracle", "augmented-lagrangian", "relobralo"));

}  // namespace
}  // namespace residua
