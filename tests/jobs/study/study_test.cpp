#include "jobs/study/study.hpp"

#include "io/result_file.hpp"
#include "io/toml.hpp"
#include "jobs/study/execute.hpp"
#include "tests/support/testing.hpp"

namespace residua {
namespace {

const std::string decay = R"(fields = ["u"]
domain.t = [0, 1]
equations.ode = "u_t + u"
initial.u = "1"
)";

class Study : public testing::Test {
 protected:
  Study() { scratch.write("decay.toml", decay); }

  Plan plan_file(const std::string& text, const std::vector<std::string>& flags = {},
                 const std::string& scale = "desk") const {
    Value overrides = Value::Table{};
    for (const std::string& flag : flags) overrides.merge(parse_assignment(flag));
    Plan plan;
    plan_study(read_study(scratch.write("study.toml", text).string(), scale, overrides), plan);
    return plan;
  }

  Plan plan_runs(const std::string& text, const std::vector<std::string>& flags = {},
                 const std::string& scale = "desk") const {
    return plan_file("kind = 'training'\nproblem = 'decay.toml'\n" + text, flags, scale);
  }

  std::string refusal(const std::string& text) const {
    return input_error([&] { plan_runs(text); });
  }

  ScratchFolder scratch;
};

/// One setting of every training task.
std::string of_tasks(const Plan& plan, const std::string& key) {
  Value::Array found;
  for (const Task& task : plan.tasks()) {
    if (task.kind == "training") found.push_back(task.settings.at(key));
  }
  return describe(found);
}

TEST_F(Study, LaterSourcesWin) {
  scratch.write("decay.toml", decay + "train.steps = 1\nscale.smoke.train.steps = 2");
  const auto steps = [&](const std::string& text, const std::vector<std::string>& flags = {}) {
    return of_tasks(plan_runs(text, flags, "smoke"), "train.steps");
  };
  const std::string scaled = "train.steps = 3\nscale.smoke.train.steps = 4\n";
  EXPECT_EQ(of_tasks(plan_runs(""), "train.steps"), "[1]");
  EXPECT_EQ(steps(""), "[2]");
  EXPECT_EQ(steps("train.steps = 3"), "[3]");
  EXPECT_EQ(steps(scaled), "[4]");
  EXPECT_EQ(steps(scaled + "grid.'train.steps' = [5, 6]"), "[5, 6]");
  EXPECT_EQ(steps(scaled + "grid.'train.steps' = [5, 6]", {"train.steps=7"}), "[7]");
  EXPECT_EQ(steps("grid.'train.steps' = [5, 6]", {"grid.train.steps=[8, 9]"}), "[8, 9]");
  EXPECT_EQ(steps("grid.'train.steps' = [5]\nscale.smoke.grid.train.steps = [8]"), "[8]");
  EXPECT_EQ(of_tasks(plan_runs("seeds = [1, 2]", {"train.seed=5"}), "train.seed"), "[5]");
  EXPECT_EQ(of_tasks(plan_runs(""), "train.method"), "[gauss-newton]");
  EXPECT_EQ(of_tasks(plan_runs("train.optimizer = 'adam'"), "train.method"), "[native]");
  EXPECT_EQ(of_tasks(plan_runs("grid.train.lr = [1, 2]"), "train.method"), "[native, native]");
  EXPECT_EQ(of_tasks(plan_runs("grid.model.width = [4, 400]"), "train.method"), "[polish, polish]");
}

TEST_F(Study, AnAxisOfTablesNamesWhatWasRun) {
  const std::string grid = "grid.model = [{width = 4}, {width = 6}, {width = 6, depth = 3}]\n";
  const Plan plan = plan_runs(grid, {"model.width=5"});
  EXPECT_EQ(of_tasks(plan, "model.width"), "[5, 5]");
  Value::Array reported;
  for (const auto& run : plan.studies()[0].observations) reported.push_back(run.cell.at("model"));
  EXPECT_EQ(describe(reported), "[{width = 5}, {width = 5, depth = 3}]");
  EXPECT_THAT(refusal(grid + "grid.'model.depth' = [1, 2]"), HasSubstr("is set by both"));
}

TEST_F(Study, RulesReachPartOfTheGridAndYieldToAxesAndFlags) {
  const std::string study = R"(train.lr = 1
      grid.train.optimizer = ["sgd", "adam"]
      grid.model.width = [4, 6]
      [when.train.optimizer.sgd]
      train.lr = 2
      model.width = 9
      when."model.width"."6.0".train.lr = 3)";
  EXPECT_EQ(of_tasks(plan_runs(study), "train.lr"), "[2, 3, 1, 1]");
  EXPECT_EQ(of_tasks(plan_runs(study), "model.width"), "[4, 6, 4, 6]");
  EXPECT_EQ(of_tasks(plan_runs(study, {"train.lr=5"}), "train.lr"), "[5, 5, 5, 5]");
  EXPECT_EQ(of_tasks(plan_runs(study, {"train.optimizer=adam"}), "train.lr"), "[1, 1]");
  EXPECT_EQ(of_tasks(plan_runs(study, {"when.train.optimizer.adam.train.lr=7"}), "train.lr"),
            "[2, 3, 7, 7]");
  EXPECT_THAT(plan_runs(study).studies()[0].summary,
              HasSubstr("for sgd: train.lr=2\nfor sgd and model.width 6: train.lr=3"));

  const std::string grid = "grid.train.optimizer = ['sgd', 'adam']\n";
  EXPECT_THAT(refusal(grid + "when.train.optimizer.adamm.train.lr = 1"),
              AllOf(HasSubstr("line 4"), HasSubstr("did you mean `adam`")));
  EXPECT_THAT(refusal(grid + "when.optimizer.adam.train.lr = 1"), HasSubstr("is not an axis"));
  EXPECT_THAT(refusal(grid + "when.train.optimizer.adam = 1"), HasSubstr("write a table"));
  EXPECT_THAT(refusal(grid + "when.train.optimizer.adam.train.lrr = 1"), HasSubstr("`lr`"));
}

TEST_F(Study, AnAxisOfNamesIsReportedByThem) {
  const std::string study = R"(grid.model = ["Thin one", "Wide one"]
      when.model."Thin one".model.width = 4
      when.model."Wide one" = { model.width = 6, train.steps = 3 })";
  const Plan plan = plan_runs(study);
  EXPECT_EQ(of_tasks(plan, "model.width"), "[4, 6]");
  EXPECT_EQ(plan.tasks().back().label, "decay.toml, Wide one, seed 0");
  EXPECT_EQ(plan.studies()[0].observations[1].cell.at("model"), Value("Wide one"));
  EXPECT_EQ(of_tasks(plan_runs(study, {"model=Wide one"}), "model.width"), "[6]");
  EXPECT_THAT(input_error([&] { plan_runs(study, {"model=wide"}); }),
              HasSubstr("use one of [Thin one, Wide one]"));
}

TEST_F(Study, ASmallerScaleSaysWhatItLeavesOut) {
  const std::string study = R"(seeds = [0, 1, 2]
      train.steps = 900
      grid.train.optimizer = ["sgd", "adam", "soap"]
      when.train.optimizer.sgd.train.lr = 1e-5
      scale.desk = { seeds = [1], train.steps = 9, grid.train.optimizer = ["adam"] })";
  EXPECT_THAT(plan_runs(study).studies()[0].summary,
              AllOf(HasSubstr("paper scale: train.optimizer [sgd, soap]; seeds [0, 2]\n"),
                    HasSubstr(" 9 steps"), HasSubstr(" 900 steps")));
  EXPECT_THAT(plan_runs(study, {}, "paper").studies()[0].summary,
              testing::Not(HasSubstr("left out")));
}

TEST_F(Study, AStudyExtendsAnotherAtEachScale) {
  scratch.write("other.toml", decay);
  scratch.write("base.toml", R"(kind = "training"
      grid.problem = ["other.toml"]
      when.problem."other.toml".train.steps = 2
      train = { steps = 3, lr = 1, optimizer = 'soap' }
      scale.smoke.train = { steps = 4, lr = 2 })");
  const Plan plan = plan_runs("extends = 'base.toml'\ntrain.lr = 5", {}, "smoke");
  EXPECT_EQ(of_tasks(plan, "train.steps"), "[4]");
  EXPECT_EQ(of_tasks(plan, "train.lr"), "[5]");
  EXPECT_EQ(plan.tasks().back().label, "decay.toml, seed 0");

  scratch.write("loop.toml", "kind = 'training'\nextends = 'study.toml'");
  EXPECT_THAT(refusal("extends = 'loop.toml'"), HasSubstr("would extend itself"));
  scratch.write("ranks.toml", "kind = 'ranking'");
  EXPECT_THAT(refusal("extends = 'ranks.toml'"), HasSubstr("is of the kind ranking"));
  EXPECT_THAT(refusal("extends = 'nowhere.toml'"), HasSubstr("line 3"));
}

TEST_F(Study, ComparisonsNeedABaselineAndRunsNeedABudgetOfSteps) {
  const std::string pairs = "grid.train.method = ['native', 'oracle']\n";
  EXPECT_THAT(refusal("equal_time = true"), HasSubstr("has no baseline"));
  EXPECT_THAT(refusal(pairs + "equal_time = 'yes'"), HasSubstr("true or false"));
  EXPECT_THAT(refusal(pairs + "equal-time = true"), HasSubstr("did you mean `equal_time`"));
  EXPECT_EQ(
      of_tasks(plan_runs(pairs + "equal_time = true", {"train.method=native"}), "train.method"),
      "[native]");
  EXPECT_THAT(refusal(pairs + "train.time = 5"), HasSubstr("set equal_time = true"));
  EXPECT_THAT(refusal(pairs + "report.by = 'train.method'"), HasSubstr("tells the arms apart"));
  EXPECT_THAT(refusal("report.extra = 'milestone'"), HasSubstr("did you mean `milestones`"));
}

TEST_F(Study, ArmsShareReferencesAndPrefixes) {
  const Plan plan = plan_runs(R"toml(seeds = [0, 1, 2]
      exact.u = "exp(-t)"
      train = { steps = 10, fork = 4 }
      [grid]
      "train.optimizer" = ["adam", "soap"]
      "train.method" = ["native", "oracle"])toml");
  ASSERT_EQ(plan.tasks().size(), 1U + 6 + 12);
  EXPECT_EQ(plan.studies()[0].observations.size(), 12U);
  for (std::size_t i = 7; i < plan.tasks().size(); ++i) {
    const Task& arm = plan.tasks()[i];
    const Value& prefix = plan.tasks().at(arm.head_start.value()).settings;
    EXPECT_THAT(arm.needs, ElementsAre(0));
    EXPECT_EQ(prefix.at("train.steps"), Value(4));
    EXPECT_EQ(prefix.at("train.seed"), arm.settings.at("train.seed"));
    EXPECT_EQ(prefix.at("train.optimizer"), arm.settings.at("train.optimizer"));
  }
  EXPECT_EQ(describe(plan.studies()[0].report),
            "{rows = [problem, train.optimizer], columns = [train.method], "
            "baseline = {train.method = native}}");
}

TEST_F(Study, AReferenceFileCountsByItsContents) {
  const auto identity = [&](const std::string& name, const std::string& last) {
    scratch.write(name, "t,u\n0,1\n0.5,0.6\n1," + last + "\n");
    return plan_runs("reference.file = '" + name + "'").id(1);
  };
  EXPECT_EQ(identity("a.csv", "0.37"), identity("b.csv", "0.37"));
  EXPECT_NE(identity("a.csv", "0.37"), identity("a.csv", "0.38"));
  EXPECT_THAT(input_error([&] { identity("a.csv", "oops"); }), HasSubstr("a.csv"));
}

TEST_F(Study, ALibraryThatChangesAfterPlanningLeavesNoResult) {
  const auto write_library = [&](int64_t cases, double prediction) {
    ResultWriter file(scratch.path() / "a.h5", {.kind = "library"});
    file.set_attribute("physics", "burgers");
    for (const char* name : {"length", "duration", "substeps"}) file.set_attribute(name, 1);
    file.write("inputs/initial", at::zeros({cases, 8}, at::kDouble));
    file.write("inputs/viscosity", at::ones({cases}, at::kDouble));
    file.write("candidates/a", at::full({cases, 2, 8}, prediction, at::kDouble));
    file.commit();
  };
  write_library(2, 0.1);
  const Plan plan = plan_file("kind = 'ranking'\nlibraries = ['a.h5']");
  const StudyFolder folder(scratch.path() / "out");
  for (const auto& [cases, prediction] : {std::pair(2, 0.2), std::pair(1, 0.1)}) {
    write_library(cases, prediction);
    EXPECT_ANY_THROW(execute(plan, 0, folder, at::kCPU, ignore_progress));
    EXPECT_THAT(folder.status(plan.id(0)).cause, HasSubstr("changed while"));
  }
  write_library(3, 0.1);
  execute(plan, 0, folder, at::kCPU, ignore_progress);
  EXPECT_EQ(folder.status(plan.id(0)).state, TaskState::done);
}

TEST_F(Study, RefusesWithPlaceAndRemedy) {
  EXPECT_THAT(refusal("seed = 1"), AllOf(HasSubstr("line 3"), HasSubstr("did you mean `seeds`")));
  EXPECT_THAT(refusal("seeds = []"), HasSubstr("has no values"));
  EXPECT_THAT(refusal("seeds = [1, 1]"), HasSubstr("listed twice"));
  EXPECT_THAT(refusal("seeds = [0.5]"), HasSubstr("whole number"));
  EXPECT_THAT(refusal("seeds = [1]\ntrain.seed = 2"), HasSubstr("given twice"));
  EXPECT_THAT(refusal("grid = 3"), HasSubstr("write a table"));
  EXPECT_THAT(refusal("train = 3"), HasSubstr("write a table"));
  EXPECT_THAT(refusal("grid.train.lr = [0.1, -1]"), HasSubstr("line 3, column 23"));
  EXPECT_THAT(refusal("report.rows = ['problm']"), HasSubstr("did you mean `problem`"));
  EXPECT_THAT(refusal("grid.train.lr = [1, 2]\nreport.baseline = {train.lr = 3}"),
              HasSubstr("use one of [1, 2]"));
  EXPECT_THAT(input_error([&] { plan_file(decay); }), HasSubstr("is a problem, not a study"));
  EXPECT_THAT(input_error([&] { plan_file("kind = 'training'"); }), HasSubstr("`problem`"));
}

TEST_F(Study, ASuiteGivesEachFlagToThePartsThatKnowIt) {
  scratch.write("a.toml", "kind = 'training'\nproblem = 'decay.toml'\ntrain.steps = 5");
  scratch.write("b.toml", "kind = 'training'\nproblem = 'decay.toml'\ntrain.steps = 6");
  const std::string suite = "kind = 'suite'\nstudies = ['a.toml', 'b.toml']\nb.seeds = [7]";
  EXPECT_EQ(of_tasks(plan_file(suite), "train.seed"), "[0, 7]");
  EXPECT_EQ(of_tasks(plan_file(suite, {"train.steps=9"}), "train.steps"), "[9, 9]");
  EXPECT_EQ(of_tasks(plan_file(suite, {"a.train.steps=8", "train.steps=9"}), "train.steps"),
            "[8, 9]");
  EXPECT_THAT(input_error([&] { plan_file(suite, {"train.stepz=9"}); }), HasSubstr("`steps`"));
  EXPECT_THAT(input_error([&] { plan_file("kind = 'suite'\nstudies = 'study.toml'"); }),
              HasSubstr("is a suite itself"));
}

TEST_F(Study, APartMayBeCalledLikeATableOfSettings) {
  scratch.write("train.toml", "kind = 'training'\nproblem = 'decay.toml'");
  scratch.write("b.toml", "kind = 'training'\nproblem = 'decay.toml'\nseeds = 1");
  const std::string suite = "kind = 'suite'\nstudies = ['train.toml', 'b.toml']";
  const Plan plan = plan_file(suite, {"train.steps=9", "train.seeds=[4]"});
  EXPECT_EQ(of_tasks(plan, "train.steps"), "[9, 9]");
  EXPECT_EQ(of_tasks(plan, "train.seed"), "[4, 1]");
  EXPECT_THAT(input_error([&] { plan_file(suite, {"b.train.stepz=9"}); }), HasSubstr("`steps`"));
}

}  // namespace
}  // namespace residua
