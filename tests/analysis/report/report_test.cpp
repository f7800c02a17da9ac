#include "analysis/report/report.hpp"

#include <sstream>

#include "analysis/report/latex.hpp"
#include "io/result_file.hpp"
#include "tests/support/testing.hpp"

namespace residua {
namespace {

using testing::Not;

TEST(Table, KeepsUsersTextAsText) {
  const Table table{
      .title = "t",
      .header = {"=name", "value"},
      .rows = {{"=SUM(A1)", Entry(-0.5, Digits::general)}, {"a,\"b\"\n", "<b>|*c*\033[2J"}}};
  EXPECT_EQ(to_csv(table), "'=name,value\n'=SUM(A1),-0.5\n\"a,\"\"b\"\"\n\",<b>|*c*\033[2J\n");
  EXPECT_THAT(to_markdown(table), HasSubstr(R"(| a,"b"  | &lt;b\>\|\*c\* \[2J |)"));
  EXPECT_THAT(to_text(table), Not(HasSubstr("\033")));
}

TEST(Table, KeepsUsersTextAsTextInLatex) {
  const Table table{.title = "50% & up",
                    .header = {"a_b", "$"},
                    .rows = {{"[1]", "\\input{x}~^#"}, {"*", "--out\n\n<|>"}}};
  const std::string latex = to_latex(table);
  EXPECT_THAT(latex, HasSubstr(R"(\caption{50\% \& up})"));
  EXPECT_THAT(latex, HasSubstr(R"(a\_b & \$ \\
\midrule
{[}1{]} & \textbackslash{}input\{x\}\textasciitilde{}\textasciicircum{}\# \\
{*} & -{}-out  \textless{}\textbar{}\textgreater{} \\
\bottomrule)"));
}

TEST(Table, NeverRoundsAShareUpToAll) {
  EXPECT_EQ(rounded(0.99999, Digits::percent), "99.99%");
  EXPECT_EQ(rounded(0.9959, Digits::percent), "99.59%");
  EXPECT_EQ(rounded(1, Digits::percent), "100.0%");
}

TEST(Table, GivesIntervalsAndRemarksTheirOwnColumns) {
  Entry entry(Estimate{.value = 0.123456, .low = 0.1, .high = 0.2}, Digits::general);
  entry.remark = "1 failed";
  const Table table{.header = {"a", "b"}, .rows = {{"x", entry}}};
  EXPECT_EQ(to_csv(table), "a,b,b low,b high,b remark\nx,0.123456,0.1,0.2,1 failed\n");
  EXPECT_THAT(to_text(table), HasSubstr("x  0.123 [0.100, 0.200] (1 failed)\n"));
}

TEST(Table, ContinuesBelowWhenTooWide) {
  Table table{.header = {"label"},
              .rows = {{"row"}},
              .notes = {join(std::vector<std::string>(40, "word"), " ")}};
  for (char letter = 'a'; letter <= 'z'; ++letter) {
    table.header.emplace_back(12, letter);
    table.rows[0].emplace_back(int64_t{letter});
  }
  std::istringstream lines(to_text(table));
  int labels = 0;
  for (std::string line; std::getline(lines, line);) {
    EXPECT_LE(line.size(), 100U);
    labels += line.starts_with("row");
  }
  EXPECT_EQ(labels, 5);  // Six columns fit beside the label.
}

/// A study of two problems, two methods and three seeds, whose results a test makes up.
class TrainingReport : public testing::Test {
 protected:
  TrainingReport() {
    StudyRecord study{.name = "s", .kind = "training", .scale = "desk"};
    study.report = Value::Table{{"rows", "problem"},
                                {"columns", "train.method"},
                                {"baseline", Value::Table{{"train.method", "native"}}}};
    for (const char* problem : {"a", "b"}) {
      for (const char* method : {"native", "oracle"}) {
        for (int seed = 0; seed < 3; ++seed) {
          const std::string id = std::format("{}-{}-{}", problem, method, seed);
          study.tasks.push_back({.id = id});
          study.observations.push_back(
              {Value::Table{{"problem", problem}, {"train.method", method}, {"seed", seed}},
               {{"run", id}}});
        }
      }
    }
    folder.store(study);
  }

  /// NaN stands for a run that diverged.
  void finish(const std::string& arm, const std::vector<double>& errors) const {
    const bool is_oracle = arm.ends_with("oracle");
    for (std::size_t seed = 0; seed < errors.size(); ++seed) {
      folder.store(std::format("{}-{}", arm, seed), [&](const Path& out) {
        ResultWriter file(out, {.kind = "training"});
        file.set_attribute("status", std::isnan(errors[seed]) ? "diverged" : "done");
        if (!std::isnan(errors[seed])) file.write("rel_l2", errors[seed]);
        file.write("timing/ms_per_step", is_oracle ? 12.0 : 3.0);
        file.write("gates/attempted", int64_t{is_oracle ? 10 : 0});
        file.write("gates/accepted", static_cast<int64_t>(is_oracle ? seed : 0));
        file.commit();
      });
    }
  }

  /// A place in one of the report's tables, as JSON gives it.
  Value found(const std::string& table, std::size_t row, const std::string& column) const {
    const Value study = to_value(make_report({scratch.path()})).at("studies").as<Value::Array>()[0];
    return Value(study.at("tables").at(table).as<Value::Array>().at(row))[column];
  }

  ScratchFolder scratch;
  StudyFolder folder{scratch.path()};
};

TEST_F(TrainingReport, PairsRunsBySeed) {
  finish("a-native", {1, 10, 100});
  finish("a-oracle", {0.5, 2.5, 12.5});
  finish("b-native", {1, 2, 3});
  finish("b-oracle", {1.04, 2.08, 3.12});
  EXPECT_NEAR(found("errors", 0, "native").number(), 10, 1e-12);
  EXPECT_NEAR(found("ratios", 0, "rel-L2 ratio").number(), 0.25, 1e-12);
  EXPECT_NEAR(found("ratios", 0, "rel-L2 ratio low").number(), 0.125, 1e-12);
  EXPECT_NEAR(found("ratios", 0, "rel-L2 ratio high").number(), 0.5, 1e-12);
  EXPECT_EQ(found("ratios", 0, "by seed"), Value("0.500 0.250 0.125"));
  EXPECT_EQ(found("ratios", 0, "verdict"), Value("improve"));
  EXPECT_EQ(found("ratios", 1, "verdict"), Value("match"));
  EXPECT_NEAR(found("overall", 0, "oracle").number(), std::sqrt(0.25 * 1.04), 1e-12);
  EXPECT_NEAR(found("controls", 1, "time per step ratio").number(), 4, 1e-12);
  EXPECT_NEAR(found("gates", 0, "accepted").number(), 0.1, 1e-12);
  const std::string text = to_text(make_report({scratch.path()}));
  EXPECT_THAT(text, HasSubstr("Only 3 seeds: too few for an interval"));
  EXPECT_THAT(text, HasSubstr("1.00e+01 {1.00e+00 1.00e+01 1.00e+02}"));
}

TEST_F(TrainingReport, CountsWhatIsNotDoneBesideEachFigure) {
  finish("a-native", {1, 1, 1});
  finish("a-oracle", {0.1, undefined, 0.1});
  finish("b-native", {1});
  folder.store_failure("b-native-1", "out of memory");
  EXPECT_EQ(found("errors", 0, "oracle remark"), Value("1 diverged"));
  EXPECT_EQ(found("errors", 2, "native remark"), Value("1 failed, 1 missing"));
  EXPECT_EQ(found("ratios", 0, "verdict"), Value("degrade"));
  EXPECT_TRUE(found("ratios", 1, "rel-L2 ratio").is_null());
  EXPECT_EQ(found("overall", 0, "oracle remark"), Value("1 diverged, 1 failed, 4 missing"));

  const Path report = scratch.path() / "report";
  write_report(make_report({scratch.path()}), report);
  const std::string runs = read_text(report / "runs.csv");
  EXPECT_EQ(std::ranges::count(runs, '\n'), 13);
  EXPECT_THAT(runs, HasSubstr("b,native,1,failed,b-native-1,out of memory,,"));
}

}  // namespace
}  // namespace residua
