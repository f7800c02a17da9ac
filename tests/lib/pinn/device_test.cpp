// Training on other hardware than one thread of a CPU gives the same parameters.

#include <format>

#include "core/workspace.hpp"
#include "methods/oracle.hpp"
#include "pinn/trainer.hpp"
#include "tests/lib/pinn/coupled_problem.hpp"
#include "tests/support/devices.hpp"
#include "tests/support/simulated_device.hpp"
#include "tests/support/teams.hpp"
#include "tests/support/testing.hpp"

namespace residua::device_test {
namespace {

constexpr int steps = 6;

/// "soap oracle": that optimizer and method on a PirateNet, at a rate at which ORACLE triggers.
/// More CG steps would magnify rounding until two runs could not be compared.
CoupledProblem posed(const std::string& arm, const std::vector<std::string>& more = {}) {
  const std::size_t space = arm.find(' ');
  std::vector<std::string> settings{"train.optimizer=" + arm.substr(0, space),
                                    "train.method=" + arm.substr(space + 1),
                                    "model.kind=piratenet",
                                    "model.depth=1",
                                    "train.fork=3",
                                    "train.lr=0.05",
                                    "train.warmup=0",
                                    "train.causal=true",
                                    "train.condition_batch=6",
                                    "polish.rows=24",
                                    "oracle.cg_steps=4"};
  settings.insert(settings.end(), more.begin(), more.end());
  return CoupledProblem(settings);
}

Tensor trained_on(const CoupledProblem& coupled, at::Device device) {
  Trainer trainer(coupled.problem, coupled.recipe, device);
  for (int step = 0; step < steps; ++step) trainer.step();
  return trainer.parameters().cpu();
}

/// SOAP is not compared, since rounding decides the eigenvectors of its first, singular matrices.
const std::vector<std::string> compared_arms{"adam oracle", "kron oracle", "adam polish"};

class Arm : public testing::TestWithParam<std::string> {};

TEST_P(Arm, StaysOnItsDeviceAndWaitsForItAtMostTwiceAStep) {
  const SimulatedDevice simulated;
  const CoupledProblem coupled = posed(GetParam());
  Trainer trainer(coupled.problem, coupled.recipe, simulated.device());
  trainer.step();  // SOAP's first step waits for an eigendecomposition.
  simulated.take_waits();
  std::size_t most = 0;
  for (int step = 1; step < steps; ++step) {
    trainer.step();
    const std::vector<std::string> waits = simulated.take_waits();
    EXPECT_LE(waits.size(), step < 3 || GetParam().ends_with("polish") ? 0U : 2U)
        << testing::PrintToString(waits);
    most = std::max(most, waits.size());
  }
  if (GetParam().ends_with("oracle")) {
    EXPECT_EQ(most, 2U) << "no step triggered";
  }
  EXPECT_EQ(trainer.finite_steps().item().toLong(), steps);
  if (GetParam().starts_with("soap")) return;
  EXPECT_LT(relative_error(trainer.parameters().cpu(), trained_on(coupled, at::kCPU)), 1e-6);
}

INSTANTIATE_TEST_SUITE_P(Device, Arm,
                         testing::Values("adam oracle", "soap oracle", "kron oracle",
                                         "adam projection", "adam polish",
                                         "adam augmented-lagrangian", "adam primal-dual",
                                         "adam relobralo", "adam pcgrad", "adam cagrad",
                                         "adam config"));

/// The parameters with graphs and without, which must be the same bits. It returns the launches of
/// a late step with each, where the device counts them.
std::array<int64_t, 2> compare_graphs(const std::string& arm, at::Device device,
                                      const std::function<int64_t()>& take_launches) {
  const CoupledProblem coupled = posed(arm, {"oracle.cg_steps=8", "train.lr=0.003", "sgd.clip=1",
                                             "train.warmup=20", "train.fork=8"});
  std::array<Tensor, 2> parameters;
  std::array<int64_t, 2> launches{};
  for (const int uses_graphs : {0, 1}) {
    setenv("RESIDUA_CUDA_GRAPHS", uses_graphs == 1 ? "1" : "0", 1);
    Trainer trainer(coupled.problem, coupled.recipe, device);
    for (int step = 0; step < 11; ++step) {
      take_launches();
      trainer.step();
      if (step == 5) launches[uses_graphs] = take_launches();
      if (step == 6) trainer.restore(trainer.state());
    }
    parameters[uses_graphs] = trainer.parameters().cpu();
  }
  unsetenv("RESIDUA_CUDA_GRAPHS");
  EXPECT_LT(relative_error(parameters[1], parameters[0]), 1e-12) << arm;
  return launches;
}

const std::vector<std::string> recorded_arms{"sgd oracle", "adam oracle", "soap oracle",
                                             "kron oracle"};

TEST(Graphs, ReplayedStepsGiveWhatLaunchedOnesGive) {
  const SimulatedDevice simulated;
  for (const std::string& arm : recorded_arms) {
    const auto [launched, replayed] =
        compare_graphs(arm, simulated.device(), [&] { return simulated.take_launches(); });
    RecordProperty(arm.substr(0, arm.find(' ')), std::format("{} {}", launched, replayed));
    // Kron refits its factors in every early step, which is not recorded.
    EXPECT_LT(replayed, arm.starts_with("kron") ? launched - 500 : launched / 10) << arm;
  }
}

TEST(SimulatedDevice, CatchesAStrayHostTensorAndAWait) {
  const SimulatedDevice simulated;
  const Tensor x = at::ones({3}, simulated.device());
  EXPECT_THROW(x + at::ones({3}), c10::Error);
  EXPECT_THROW(at::cat({x, at::ones({3})}), c10::Error);
  EXPECT_THAT(simulated.take_waits(), testing::IsEmpty());
  EXPECT_EQ(x.sum().item<float>(), 3);
  x.copy_(x.cpu());
  EXPECT_EQ(simulated.take_waits().size(), 3U);
}

TEST_F(OnGpu, TrainingMatchesTheCpu) {
  for (const std::string& arm : compared_arms) {
    const CoupledProblem coupled = posed(arm);
    EXPECT_LT(relative_error(trained_on(coupled, gpu), trained_on(coupled, at::kCPU)), 1e-6) << arm;
  }
}

TEST_F(OnGpu, ReplayedStepsGiveWhatLaunchedOnesGive) {
  for (const std::string& arm : recorded_arms) compare_graphs(arm, gpu, [] { return 0; });
}

TEST(Teams, ChangeNothingButRoundingAndAgreeBitForBit) {
  for (const char* arm : {"adam oracle", "kron oracle", "adam polish", "adam projection",
                          "adam augmented-lagrangian", "adam pcgrad"}) {
    // Seven members leave some without a condition's point, and shares end inside causal chunks.
    const CoupledProblem coupled = posed(arm, {"train.batch=200"});
    const Tensor alone = trained_on(coupled, at::kCPU);
    for (const int members : {2, 7}) {
      const std::vector<Tensor> shared =
          in_a_team(members, [&] { return trained_on(coupled, at::kCPU); });
      EXPECT_LT(relative_error(shared.front(), alone), 1e-6) << arm;
      for (const Tensor& other : shared) EXPECT_TRUE(other.equal(shared.front())) << arm;
    }
  }
}

TEST(Oracle, OnEveryThirdStepCorrectsAThirdAndResumes) {
  const CoupledProblem coupled = posed("adam oracle", {"oracle.every=3"});
  Trainer whole(coupled.problem, coupled.recipe, at::kCPU);
  Trainer resumed(coupled.problem, coupled.recipe, at::kCPU);
  for (int step = 0; step < 5; ++step) whole.step();
  resumed.restore(whole.state());
  for (int step = 5; step < 13; ++step) {
    whole.step();
    resumed.step();
  }
  EXPECT_EQ(whole.method().record().count("gates/attempted"), 4);  // Steps 3, 6, 9 and 12.
  EXPECT_TRUE(whole.state() == resumed.state());
}

TEST(Baselines, OfNoStrengthTakeNativeSteps) {
  const Tensor native = trained_on(posed("adam native"), at::kCPU);
  for (const std::string method : {"pcgrad", "config", "projection"}) {
    const auto with = [&](const char* strength) {
      return trained_on(posed("adam " + method, {method + ".strength=" + strength}), at::kCPU);
    };
    EXPECT_LT(relative_error(with("0"), native), 1e-9) << method;
    EXPECT_GT(relative_error(with("0.5"), native), 1e-4) << method;
  }
}

TEST(Threads, ChangeNothingButRoundingAndRepeatBitForBit) {
  for (const std::string& arm : compared_arms) {
    // The blocks end inside causal chunks.
    const CoupledProblem coupled = posed(arm, {"train.batch=200", "oracle.rows=200"});
    const Tensor alone = trained_on(coupled, at::kCPU);
    const Threads threads(3);
    const Tensor shared = trained_on(coupled, at::kCPU);
    EXPECT_LT(relative_error(shared, alone), 1e-6) << arm;
    EXPECT_TRUE(shared.equal(trained_on(coupled, at::kCPU))) << arm;
  }
}

TEST(Trainer, AllocatesNoTensorMemoryOnceEveryKindOfStepHasRun) {
  for (const char* arm : {"adam native", "soap oracle", "adam polish"}) {
    const CoupledProblem coupled = posed(arm);
    Trainer trainer(coupled.problem, coupled.recipe, at::kCPU);
    for (int step = 0; step < 16; ++step) trainer.step();
    const int64_t before = Workspace::allocations();
    for (int step = 0; step < 8; ++step) trainer.step();
    EXPECT_EQ(Workspace::allocations() - before, 0) << arm;
  }
}

TEST(ClosedFormGram, GivesOracleTheDirectionThatProductsGive) {
  for (const char* arm : {"sgd oracle", "kron oracle"}) {
    const CoupledProblem coupled = posed(arm, {"model.width=32"});
    const Network& network = coupled.recipe.network;
    RandomStream random(2);
    const Tensor theta =
        network.initial_parameters(random) + 0.1 * random.normal({network.layout().size()});
    const auto optimizer = coupled.recipe.optimizer({network.layout(), theta.options()});
    Proposal proposal;
    // Growing gradients make Kron's clip bind.
    for (const double size : {1, 3, 9})
      proposal = optimizer->propose(size * random.normal(theta.sizes()), 0.1);
    const PinnConstraints constraints(coupled.problem, network, at::ones({5}, at::kDouble),
                                      theta.options());
    const auto support = constraints.draw(12, random);
    const auto rows = support->linearise(theta);
    ASSERT_TRUE(rows->gram_if_cheaper(*proposal.factored, 6));
    EXPECT_FALSE(rows->gram_if_cheaper(*proposal.factored, 1));
    const Tensor lambda = at::ones({}, at::kDouble);
    EXPECT_LT(relative_error(align(*rows, proposal.metric, lambda, 6, proposal.factored).d,
                             align(*rows, proposal.metric, lambda, 6).d),
              1e-8)
        << arm;
  }
}

}  // namespace
}  // namespace residua::device_test
