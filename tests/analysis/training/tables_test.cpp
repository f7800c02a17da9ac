// The tables that a training study asks for, on made-up results whose figures are known.

#include "analysis/report/report.hpp"
#include "io/result_file.hpp"
#include "tests/support/testing.hpp"

namespace residua {
namespace {

/// Four milestones, of which the second is the fork.
struct MadeUpRun {
  std::vector<double> errors;
  std::vector<double> seconds;
  int64_t accepted = 0;
  int64_t at_bound = 0;
  int64_t audit_rejected = 0;
  bool diverged = false;
};

/// Two problems by two optimizers by two methods, with one seed.
class TrainingTables : public testing::Test {
 protected:
  TrainingTables() {
    StudyRecord study{.name = "s", .kind = "training", .scale = "desk"};
    study.report = Value::Table{{"rows", Value::Array{"problem", "optimizer"}},
                                {"columns", "method"},
                                {"baseline", Value::Table{{"method", "native"}}},
                                {"by", "optimizer"},
                                {"extra", Value::Array{"milestones", "mechanisms", "anisotropy"}}};
    for (const char* problem : {"a", "b"}) {
      for (const char* optimizer : {"adam", "soap"}) {
        const std::string stem = std::format("{}-{}-", problem, optimizer);
        const auto cell = [&](const char* method) -> Value {
          return Value::Table{
              {"problem", problem}, {"optimizer", optimizer}, {"method", method}, {"seed", 0}};
        };
        for (const char* method : {"native", "oracle"}) {
          study.observations.push_back({cell(method), {{"run", stem + method}}});
        }
        Value beside = cell("native");
        beside["beside"] = stem + "oracle";
        for (const char* role : {"stretched", "wins"}) {
          study.observations.push_back({beside, {{role, stem + role}}});
        }
      }
    }
    folder.store(study);
  }

  void finish(const std::string& id, const MadeUpRun& run) const {
    folder.store(id, [&](const Path& out) {
      Value settings;
      settings.set("train.fork", 20);
      ResultWriter file(out, {.kind = "training", .settings = settings});
      file.set_attribute("status", run.diverged ? "diverged" : "done");
      file.set_attribute("reference_error", 0.15);
      file.write("steps", int64_t{40});
      file.write("rel_l2", run.errors.back());
      file.write("history/step", at::arange(10, 41, 10));
      file.write("history/rel_l2", at::tensor(run.errors));
      file.write("history/denominator_max_over_min", at::tensor({1e3, 1e4, 1e5, 1e6}));
      file.write("history/denominator_p95_over_p05", at::tensor({3.0, 4.0, 5.0, 6.0}));
      file.write("timing/history_seconds", at::tensor(run.seconds));
      file.write("timing/seconds", run.seconds[3]);
      file.write("timing/ms_per_step", 1e3 * (run.seconds[3] - run.seconds[1]) / 20);
      file.write("gates/attempted", int64_t{run.accepted > 0 ? 20 : 0});
      file.write("gates/accepted", run.accepted);
      file.write("gates/at_bound", run.at_bound);
      file.write("gates/audit_rejected", run.audit_rejected);
      file.commit();
    });
  }

  void finish_wins(const std::string& id, double points, double slices) const {
    folder.store(id, [&](const Path& out) {
      ResultWriter file(out, {.kind = "pointwise"});
      file.write("points_won", points);
      file.write("slices_won", slices);
      file.commit();
    });
  }

  void finish_adam() const {
    finish("a-adam-native", {.errors = {9, 8, 4, 2}, .seconds = {1, 2, 3, 4}});
    finish("a-adam-oracle", {{9, 8, 2, 1}, {1, 2, 6, 10}, 10, 9, 3});
    finish("a-adam-stretched", {.errors = {9, 8, 4, 0.25}, .seconds = {2, 4, 6, 8}});
    finish("b-adam-native", {.errors = {9, 8, 4, 4}, .seconds = {1, 2, 3, 4}});
    finish("b-adam-oracle", {{9, 8, 1, 0.5}, {1, 2, 4, 6}, 5, 0, 0});
    finish("b-adam-stretched", {.errors = {9, 8, 4, 0.5}, .seconds = {2, 4, 6, 7.5}});
  }

  /// A place in one of the report's tables, as JSON gives it.
  Value found(const std::string& table, std::size_t row, const std::string& column) {
    if (tables_.is_null()) {
      tables_ =
          to_value(make_report({scratch.path()})).at("studies").as<Value::Array>()[0].at("tables");
    }
    return Value(tables_.at(table).as<Value::Array>().at(row))[column];
  }

  ScratchFolder scratch;
  StudyFolder folder{scratch.path()};

 private:
  Value tables_;
};

TEST_F(TrainingTables, ReadsEqualTimeInBothWays) {
  finish_adam();
  // At 4 s, a's ORACLE run is halfway from 8 to 2, which is 4; b's is at a milestone.
  EXPECT_NEAR(found("equal_time_each", 0, "common time").number(), 4.0 / 2, 1e-12);
  EXPECT_NEAR(found("equal_time_each", 2, "common time").number(), 1.0 / 4, 1e-12);
  EXPECT_EQ(found("equal_time", 0, "optimizer"), Value("adam"));
  EXPECT_NEAR(found("equal_time", 0, "equal steps").number(), 0.25, 1e-12);
  EXPECT_NEAR(found("equal_time", 0, "common time").number(), std::sqrt(0.5), 1e-12);
  EXPECT_NEAR(found("equal_time", 0, "stretched baseline").number(), 2, 1e-12);
  EXPECT_NEAR(found("equal_time_each", 0, "time over stretched").number(), 1.25, 1e-12);
  EXPECT_EQ(found("equal_time", 1, "stretched baseline remark"), Value("4 missing"));
}

TEST_F(TrainingTables, AStretchedRunThatDivergesIsCountedInItsColumnAlone) {
  finish("a-adam-stretched", {.errors = {9, 9, 9, 9}, .seconds = {1, 2, 3, 4}, .diverged = true});
  finish_adam();
  EXPECT_NEAR(found("equal_time", 0, "stretched baseline").number(), 1, 1e-12);
  EXPECT_EQ(found("equal_time", 0, "stretched baseline remark"), Value("1 diverged"));
  EXPECT_TRUE(found("equal_time", 0, "common time remark").is_null());
  EXPECT_TRUE(found("errors", 0, "native remark").is_null());
}

TEST_F(TrainingTables, AveragesGainCostAndWinsOverAGroup) {
  finish_adam();
  finish_wins("a-adam-wins", 0.5, 0);
  finish_wins("b-adam-wins", 0.7, 1);
  EXPECT_NEAR(found("groups", 0, "rel-L2 ratio").number(), 0.25, 1e-12);
  EXPECT_NEAR(found("groups", 0, "mean time per step ratio").number(), (4 + 2) / 2.0, 1e-12);
  EXPECT_EQ(found("groups", 0, "improve"), Value(2));
  EXPECT_EQ(found("groups", 1, "improve"), Value(0));
  EXPECT_NEAR(found("wins", 0, "grid points won").number(), 0.6, 1e-12);
  EXPECT_NEAR(found("wins", 0, "time slices won").number(), 0.5, 1e-12);
  EXPECT_EQ(found("wins", 1, "grid points won remark"), Value("2 missing"));
}

TEST_F(TrainingTables, GivesEachCurveAndItsStretchedBaseline) {
  finish_adam();
  EXPECT_EQ(found("curves", 6, "curve"), Value("oracle"));
  EXPECT_EQ(found("curves", 6, "step"), Value(30));
  EXPECT_NEAR(found("curves", 6, "seconds").number(), 6, 1e-12);
  EXPECT_NEAR(found("curves", 6, "rel-L2").number(), 2, 1e-12);
  EXPECT_EQ(found("curves", 11, "curve"), Value("stretched to oracle"));
  EXPECT_NEAR(found("curves", 11, "rel-L2").number(), 0.25, 1e-12);
  EXPECT_EQ(found("curves", 12, "rel-L2 remark"), Value("1 missing"));
  EXPECT_NEAR(found("gate_groups", 0, "accepted").number(), 15.0 / 40, 1e-12);
}

TEST_F(TrainingTables, CountsTheRunsThatNearTheirReferencesError) {
  finish_adam();
  EXPECT_THAT(to_text(make_report({scratch.path()})),
              HasSubstr("In 2 of the runs the error is within"));
}

TEST_F(TrainingTables, ShowsTheCourseOfARunFromTheForkOn) {
  finish_adam();
  EXPECT_TRUE(found("milestones", 1, "step 10").is_null());
  EXPECT_NEAR(found("milestones", 1, "step 20").number(), 8, 1e-12);
  EXPECT_NEAR(found("milestones", 1, "step 30").number(), 2, 1e-12);
  EXPECT_EQ(found("milestones", 2, "step 30 remark"), Value("1 missing"));
  EXPECT_EQ(found("mechanisms", 0, "method"), Value("oracle"));
  EXPECT_NEAR(found("mechanisms", 0, "accepted at the bound").number(), 0.9, 1e-12);
  EXPECT_EQ(found("mechanisms", 0, "audit rejections per run"), Value(3));
  EXPECT_NEAR(found("anisotropy", 0, "max/min at fork").number(), 1e4, 1e-8);
  EXPECT_NEAR(found("anisotropy", 0, "p95/p05 at end").number(), 6, 1e-12);
}

}  // namespace
}  // namespace residua
