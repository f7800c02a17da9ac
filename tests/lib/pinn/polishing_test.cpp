// The polish on a problem's network: its rows, and its place in a run.

#include "methods/polish.hpp"
#include "pinn/trainer.hpp"
#include "tests/lib/pinn/coupled_problem.hpp"
#include "tests/support/testing.hpp"

namespace residua {
namespace {

CoupledProblem polished(std::vector<std::string> assignments) {
  assignments.insert(assignments.end(), {"train.method=polish", "polish.rows=48"});
  return CoupledProblem(assignments);
}

int64_t polish_steps(const Trainer& trainer) {
  return trainer.method().record().at("polish/taken").sum().item<int64_t>();
}

struct Rows : testing::Test {
  CoupledProblem coupled{{"model.kind=piratenet"}};
  RandomStream random{8};
  Tensor theta = coupled.recipe.network.initial_parameters(random).to(at::kFloat);
  PinnConstraints constraints{coupled.problem, coupled.recipe.network, at::ones({5}, at::kDouble),
                              theta.options()};
};

TEST_F(Rows, ThoseOfAFloat32NetworkGiveAGramMatrixThatIsExactInFloat64) {
  const auto support = constraints.draw(40, random);
  const auto rows = support->linearise_precisely(theta);
  EXPECT_LT(relative_error(rows->residual(), support->residual(theta).to(at::kDouble)), 1e-5);
  EXPECT_LT(relative_error(rows->gram().tril(), rows->Linearisation::gram().tril()), 1e-13);
}

TEST_F(Rows, AreChosenWithOddsThatRiseWithTheirResiduals) {
  // From a large pool, |r| has the mean E[|r| (1 + |r| / E|r|)] / 2 over the first family's rows.
  const int64_t m = share_rows(coupled.problem.families, 4000).front();
  const auto sizes = [&](int64_t pool) {
    return constraints.draw_where_large(4000, random, theta, pool)
        ->residual(theta)
        .slice(0, 0, m)
        .abs();
  };
  const Tensor plain = sizes(1);
  const auto expected = (plain.mean() + plain.square().mean() / plain.mean()).item<double>() / 2;
  ASSERT_GT(expected / plain.mean().item<double>(), 1.1);
  EXPECT_NEAR(sizes(32).mean().item<double>() / expected, 1, 0.04);
}

TEST(Polishing, ForksInEveryWindowAndResumesBitForBitFromAnyStep) {
  const CoupledProblem coupled =
      polished({"train.windows=2", "train.steps=12", "train.fork=3", "train.precision=float32"});
  Trainer trainer(coupled.problem, coupled.recipe, at::kCPU);
  std::vector<State> states;
  std::vector<int64_t> counts;
  while (trainer.steps_done() < 12) {
    trainer.step();
    states.push_back(trainer.state());
    counts.push_back(polish_steps(trainer));
  }
  EXPECT_THAT(counts, ElementsAre(0, 0, 0, 1, 2, 3, 3, 3, 3, 4, 5, 6));
  EXPECT_TRUE(trainer.averaged_parameters().equal(trainer.parameters()));
  for (const State& state : states) {
    Trainer resumed(coupled.problem, coupled.recipe, at::kCPU);
    resumed.restore(state);
    while (resumed.steps_done() < 12) resumed.step();
    EXPECT_EQ(resumed.state(), states.back()) << state.count("steps");
  }
}

TEST(Polishing, ByTheClockItStartsAThirdOfTheWayThroughEachWindowsLastStage) {
  const CoupledProblem coupled =
      polished({"train.windows=2", "train.steps=24", "train.time=1", "parameters.a=1",
                R"(train.curriculum={parameter = "a", values = [2, 1], steps = [1, 1]})"});
  Recipe recipe = coupled.recipe;
  recipe.fork = Recipe::half_time;
  Trainer trainer(coupled.problem, recipe, at::kCPU);
  std::string kinds;
  for (int step = 0; step < 24; ++step) {
    const int64_t before = polish_steps(trainer);
    trainer.step_at(step + 0.5);
    kinds += polish_steps(trainer) > before ? 'p' : '.';
  }
  EXPECT_EQ(kinds, "........pppp........pppp");
}

TEST(Polishing, RefusesAForkBeyondAWindow) {
  EXPECT_THAT(input_error([] { polished({"train.windows=4", "train.fork=11"}); }),
              HasSubstr("forks in every window"));
}

}  // namespace
}  // namespace residua
