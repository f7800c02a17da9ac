// The first steps of every cell of the ORACLE paper's grids, on its own network and at its peak
// rate, but on few points. `./run bench paper` takes many more.

#include <set>

#include "io/toml.hpp"
#include "jobs/study/study.hpp"
#include "jobs/training/training_job.hpp"
#include "pinn/trainer.hpp"
#include "tests/support/testing.hpp"

namespace residua {
namespace {

TEST(PaperCells, TakeTheirFirstStepsAtThePeakRate) {
  Value overrides;
  for (const char* assignment :
       {"seeds=[0]", "train.batch=32", "train.condition_batch=8", "train.warmup=0", "train.fork=2",
        "oracle.rows=8", "oracle.cg_steps=1", "projection.rows=8"}) {
    overrides.merge(parse_assignment(assignment));
  }
  Plan plan;
  for (const char* study : {"q1", "q1-clip", "q2", "q4", "q5"}) {
    Value own = overrides;
    if (study == std::string("q4")) own["trial"] = "usual";
    plan_study(read_study(study, "paper", own), plan);
  }
  std::set<std::string> tried;
  for (const Task& task : plan.tasks()) {
    // An arm's first steps are its native twin's.
    if (task.kind != "training" || task.settings.at("train.method") == Value("native")) continue;
    const TrainingJob job(task.settings);
    ASSERT_EQ(job.settings().at("model.width"), Value(256)) << task.label;
    Trainer trainer(job.problem(), job.recipe(), at::kCPU);
    // Without its clip, SGD overflows within these.
    const int64_t steps = job.settings().at("train.optimizer") == Value("sgd") ? 6 : 3;
    for (int64_t step = 0; step < steps; ++step) trainer.step();
    EXPECT_EQ(trainer.finite_steps().item<int64_t>(), steps) << task.label;
    EXPECT_LT(trainer.parameters().abs().max().item<double>(), 100) << task.label;
    tried.insert(task.label);
  }
  EXPECT_EQ(tried.size(), 32 + 8 + 24 + 2 * (7 + 5) - 2);  // Q2 has two of Q4's.
}

}  // namespace
}  // namespace residua
