#include "analysis/report/report.hpp"
#include "core/random.hpp"
#include "io/result_file.hpp"
#include "tests/support/testing.hpp"

namespace residua {
namespace {

constexpr int64_t cases = 20;

/// The report's row for one stratum, in which every library and both methods have these results.
Value non_tie_pairs(int libraries, const Tensor& losses, const Tensor& scores) {
  const ScratchFolder scratch;
  const StudyFolder folder(scratch.path());
  StudyRecord study{.name = "s", .kind = "ranking", .scale = "desk"};
  for (int library = 0; library < libraries; ++library) {
    study.observations.push_back({Value::Table{{"library", library},
                                               {"first_case", 0},
                                               {"cases", cases},
                                               {"physics", "burgers"},
                                               {"stratum", "frequency"},
                                               {"shifted", true}},
                                  {{"ranking", "scores"}, {"truth", "losses"}}});
  }
  folder.store(study);
  folder.store("scores", [&](const Path& out) {
    ResultWriter file(out, {.kind = "ranking"});
    file.write("scores", scores);
    file.write("baselines/raw_residual", scores);
    file.commit();
  });
  folder.store("losses", [&](const Path& out) {
    ResultWriter file(out, {.kind = "true-losses"});
    file.write("fine", losses);
    file.write("coarse", losses);
    file.commit();
  });
  const Value report = to_value(make_report({scratch.path()}));
  return report.at("studies").as<Value::Array>()[0].at("tables.shifted").as<Value::Array>()[0];
}

// Resampling cases rather than inputs would take each copy for new evidence, and resampling each
// method apart would find a difference between equal scores.
TEST(RankingReport, AnInputCarriesAllItsLibrariesAndBothMethods) {
  RandomStream random(1);
  const Tensor losses = random.uniform({cases, 4});
  const Tensor scores = losses + random.uniform({cases, 4});
  const Value one = non_tie_pairs(1, losses, scores);
  EXPECT_LT(one.at("shared response low").number(), one.at("shared response").number());
  EXPECT_GT(one.at("shared response high").number(), one.at("shared response").number());
  EXPECT_EQ(one.at("difference low").number(), 0);
  EXPECT_EQ(one.at("difference high").number(), 0);
  EXPECT_EQ(describe(non_tie_pairs(4, losses, scores)), describe(one));
}

}  // namespace
}  // namespace residua
