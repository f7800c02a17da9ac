#include "pinn/trainer.hpp"

#include <ATen/record_function.h>

#include "tests/lib/pinn/coupled_problem.hpp"
#include "tests/support/testing.hpp"

namespace residua {
namespace {

State state_after(const CoupledProblem& coupled, int64_t steps, const State* start = nullptr) {
  Trainer trainer(coupled.problem, coupled.recipe, at::kCPU);
  if (start) trainer.restore(*start);
  while (trainer.steps_done() < steps) trainer.step();
  return trainer.state();
}

TEST(RateSchedule, RisesHoldsAndDecays) {
  const RateSchedule schedule{.peak = 2, .warmup = 10, .hold = 5, .decay_steps = 100};
  EXPECT_EQ(schedule.rate(0), 0);
  EXPECT_EQ(schedule.rate(5), 1);
  EXPECT_EQ(schedule.rate(15), 2);
  EXPECT_DOUBLE_EQ(schedule.rate(65), 2 * std::sqrt(0.9));
  EXPECT_DOUBLE_EQ(schedule.rate(215), 2 * 0.81);
}

TEST(Balancing, MovesWeightsTowardsEqualGradientNorms) {
  const Balancing balancing{.every = 1, .momentum = 0.9};
  const Tensor weights = at::tensor({1.0, 2.0});
  const Tensor gradients = at::tensor({3.0, 4.0, 0.0, 1.0}).view({2, 2});
  const Tensor expected = at::tensor({0.9 + 0.3 / 5.00003, 1.8 + 0.3 / 1.00003});
  EXPECT_LT(relative_error(balancing.rebalanced(weights, gradients), expected), 1e-14);
  EXPECT_TRUE(balancing.rebalanced(weights, 0 * gradients).equal(weights));
}

TEST(Trainer, BalancesOnScheduleAndOnlyWithinTheObjective) {
  const CoupledProblem coupled({"train.physics=false"});
  const Tensor first = state_after(coupled, 1).at("weights");
  EXPECT_THAT(read_back(first), ElementsAre(1, 1, testing::Ne(10), testing::Ne(1), testing::Ne(1)));
  EXPECT_TRUE(state_after(coupled, 7).at("weights").equal(first));
  EXPECT_FALSE(state_after(coupled, 8).at("weights").equal(first));
}

TEST(Trainer, AveragesItsParametersExponentially) {
  const CoupledProblem coupled({});
  Trainer trainer(coupled.problem, coupled.recipe, at::kCPU);
  Tensor sum = at::zeros_like(trainer.parameters());
  double total = 0;
  for (int step = 0; step < 20; ++step) {
    trainer.step();
    sum = 0.99 * sum + trainer.parameters();
    total = 0.99 * total + 1;
  }
  EXPECT_LT(relative_error(trainer.averaged_parameters(), sum / total), 1e-12);
}

class WithEachOptimizer : public testing::TestWithParam<std::string> {
 protected:
  static CoupledProblem with(std::vector<std::string> assignments) {
    // The rate is so high that steps overshoot, and ORACLE commits on dozens of them.
    assignments.insert(assignments.end(), {GetParam() == "sgd" ? "train.lr=0.002" : "train.lr=0.03",
                                           "train.steps=80", "train.hold=80"});
    assignments.insert(assignments.end(),
                       {"train.optimizer=" + GetParam(), "train.precision=float32",
                        "model.kind=piratenet", "train.causal=true"});
    return CoupledProblem(assignments);
  }
};

TEST_P(WithEachOptimizer, OracleResumesBitForBitAlsoFromANativePrefix) {
  const CoupledProblem oracle = with({"train.method=oracle"});
  const State whole = state_after(oracle, 80);
  ASSERT_TRUE((whole.at("method/ended_at") == 9).any().item<bool>());
  const State midway = state_after(oracle, 53);
  const State prefix = state_after(with({}), 10);
  EXPECT_EQ(state_after(oracle, 80, &midway), whole);
  EXPECT_EQ(state_after(oracle, 80, &prefix), whole);
}

TEST_P(WithEachOptimizer, OracleThatNeverCommitsIsTheNativeRun) {
  const State native = state_after(with({}), 80);
  const State closed = state_after(with({"train.method=oracle", "oracle.min_rho=1e9"}), 80);
  ASSERT_TRUE((closed.at("method/ended_at") == 7).any().item<bool>());
  EXPECT_TRUE(closed.at("parameters").equal(native.at("parameters")));
  EXPECT_EQ(closed.part("optimizer"), native.part("optimizer"));
}

/// Counts the numbers that our own code takes from tensors behind `read_back`'s back. What ATen's
/// CPU kernels do within themselves does not count.
class HiddenReads {
 public:
  HiddenReads() : handle_(at::addThreadLocalCallback(at::RecordFunctionCallback(enter, leave))) {
    count = 0;
  }
  HiddenReads(const HiddenReads&) = delete;
  HiddenReads& operator=(const HiddenReads&) = delete;
  ~HiddenReads() { at::removeCallback(handle_); }

  static inline int count = 0;

 private:
  static std::unique_ptr<at::ObserverContext> enter(const at::RecordFunction& call) {
    const std::string_view name = call.name();
    const bool reads = name == "aten::item" || name == "aten::is_nonzero" ||
                       name == "aten::equal" || name == "aten::nonzero";
    if (depth++ == 0 && reads) ++count;
    return nullptr;
  }
  static void leave(const at::RecordFunction& /*call*/, at::ObserverContext* /*context*/) {
    --depth;
  }

  static inline int depth = 0;
  at::CallbackHandle handle_;
};

TEST_P(WithEachOptimizer, NativeStepsNeverReadBackAndOracleStepsAtMostTwice) {
  const CoupledProblem coupled = with({"train.method=oracle"});
  Trainer trainer(coupled.problem, coupled.recipe, at::kCPU);
  const HiddenReads hidden;
  for (int step = 0; step < 80; ++step) {
    const int64_t before = read_back_count();
    trainer.step();
    EXPECT_LE(read_back_count() - before, step < 10 ? 0 : 2);
  }
  EXPECT_EQ(HiddenReads::count, 0);
  EXPECT_EQ(trainer.finite_steps().item().toLong(), 80);
  EXPECT_EQ(HiddenReads::count, 1);
}

TEST(Trainer, PolishStepsNeverReadBack) {
  const CoupledProblem coupled({"train.method=polish", "polish.rows=24", "train.fork=1"});
  Trainer trainer(coupled.problem, coupled.recipe, at::kCPU);
  const HiddenReads hidden;
  const int64_t before = read_back_count();
  for (int step = 0; step < 5; ++step) trainer.step();
  EXPECT_EQ(read_back_count() - before + HiddenReads::count, 0);
}

INSTANTIATE_TEST_SUITE_P(Trainer, WithEachOptimizer,
                         testing::Values("sgd", "adam", "soap", "kron"));

class WithEachMethod : public testing::TestWithParam<std::string> {};

TEST_P(WithEachMethod, ActsAfterTheForkAndResumesBitForBit) {
  std::vector<std::string> settings{"train.optimizer=adam", "train.lr=0.1", "train.hold=40",
                                    "train.condition_batch=6", "augmented-lagrangian.every=4"};
  const CoupledProblem native(settings);
  settings.push_back("train.method=" + GetParam());
  const CoupledProblem coupled(settings);
  const State prefix = state_after(native, 10);
  const State midway = state_after(coupled, 23, &prefix);
  const int64_t reads = read_back_count();
  const State whole = state_after(coupled, 40);
  EXPECT_LE(read_back_count() - reads, 2 * 30);
  EXPECT_EQ(state_after(coupled, 40, &midway), whole);
  EXPECT_EQ(whole.count("finite_steps"), 40);
  EXPECT_FALSE(whole.at("parameters").equal(state_after(native, 40).at("parameters")));
  const bool freezes = GetParam() == "augmented-lagrangian" || GetParam() == "primal-dual" ||
                       GetParam() == "relobralo";
  EXPECT_EQ(whole.at("weights").equal(prefix.at("weights")), freezes);
}

INSTANTIATE_TEST_SUITE_P(Trainer, WithEachMethod,
                         testing::Values("identity", "first-order", "unbounded", "no-audit",
                                         "augmented-lagrangian", "primal-dual", "relobralo",
                                         "pcgrad", "cagrad", "config", "projection"));

}  // namespace
}  // namespace residua
