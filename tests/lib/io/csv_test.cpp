#include "io/csv.hpp"

#include "core/random.hpp"
#include "tests/support/testing.hpp"

namespace residua {
namespace {

Tensor read(const std::string& bytes, const std::vector<std::string>& names = {"t", "x"}) {
  const ScratchFolder folder;
  return read_csv(folder.write("points.csv", bytes), {.axes = names}).rows;
}

TEST(Csv, ReadsFilesAsPeopleSaveThem) {
  const Tensor expected = at::tensor({0.0, -1.5, 0.25, 2000.0}).view({2, 2});
  for (const char* bytes : {
           "t,x\n0,-1.5\n0.25,2000\n",
           "\xEF\xBB\xBFt,x\r\n0,-1.5\r\n.25,2E+03",
           "t,x\r0,-1.5\r+0.25,2.0D+03\r",
           "sep=;\nt;x\n0;-1,5\n0,25;2000\n",
           "t\tx\n0\t-1,5\n0,25\t2000\n",
           " X , T \n-1.5 , 0\n2000,\u00A00.25\n",
           "Probes at t and x\nt, x, \"run 2\n\nt,x,,\n,,\n0,\u22121.5,,\n\n0.25,2000\n,\n",
           "\"t\",\"note\",\"x\"\n\"0\",\"a, \"\"b\"\"\nc\",\"-1,5\"\n\"0,25\",5\" pipe,2000\n",
           ",t,x\n0,0,-1.5\n1,0.25,2000\n",
           "# t x\n  0.0e+00  -1.5e+00\n# a remark\n2.5e-01\t2e3\n",
           "t (s),x [mm]\n0,-1.5\n0.25,2000\n",
           "Time (s)  X (m / 2)\n0 -1.5\n0.25 2000\n",
           "t/s,x/m\n0,-1.5\n0.25,2000\n",
           "t,x (fit),x\n0,7,-1.5\n0.25,7,2000\n",
           "t,note,x (\xB5m)\n0,caf\xE9,-1.5\n0.25,,2000\n",
           "t,x\ns,[\u00B5m]\n0,-1.5\n0.25,2000\n",
           "x\uFF08m\uFF09,% t\n-1.5,0\n2000,0.25\n",
           "t|x\n0|-1.5\n0.25|2000\n",
           "Values of t and x\nt x\n0 -1.5\n0.25 2000\n",
       }) {
    EXPECT_EQ(relative_error(read(bytes), expected), 0) << bytes;
  }
}

TEST(Csv, ALoneColumnMayHaveDecimalCommas) {
  EXPECT_EQ(relative_error(read("t\n0,5\n1,250\n", {"t"}).flatten(), at::tensor({0.5, 1.25})), 0);
}

TEST(Csv, LetterCaseCountsWhereItTellsNamesApart) {
  EXPECT_EQ(relative_error(read("T,t\n1,2\n", {"t", "T"}).flatten(), at::tensor({2.0, 1.0})), 0);
  EXPECT_EQ(read("T,t\n1,2\n", {"t"}).item<double>(), 2);
  EXPECT_THAT(input_error([] { read("T,x\n1,2\n", {"t", "T"}); }), HasSubstr("named `t`"));
}

TEST(Csv, NamesTheLineAndCause) {
  const std::pair<std::string, const char*> cases[] = {
      {"", "is empty"},
      {std::string("PK\3\4\0", 5), "is a zip archive"},
      {std::string("\xFF\xFEt\0", 4), "is UTF-16 text"},
      {std::string("t\0,\0", 4), "is not a text file in UTF-8"},
      {"t,x\n1,\x96"
       "2\n",
       "`\uFFFD2` is not"},
      {"t,x\n", "no rows"},
      {"0,1\n2,3\n", "line 1: no column is named `t`"},
      {"title\nt,y\n2,3\n", "line 2: no column is named `x` in \"t | y\""},
      {"T (K),x\n2,3\n", "no column is named `t`"},
      {"t,x(1)*2 (m)\n2,3\n", "no column is named `x`"},
      {"t,x,x\n1,2,3\n", "several columns"},
      {"t,x\n0,5,1,5\n", "line 2: the row has 4 cells"},
      {"t x u\n1 2\n", "line 2: the row has 2 cells"},
      {"t,x\n\n1,\n", "line 3, column `x`: the cell is empty"},
      {"t,n,x\n1,\"a\nb\",2\n1,c,nan\n", "line 4, column `x`: `nan` is not a finite number"},
      {"t,x\n#N/A,1\n", "`#N/A` is not"},
      {"t,x\n1,2 m\n", "`2 m` is not"},
      {"t,x\n1,2\nTotal,2\n", "line 3, column `t`"},
      {"t;x\n1;1.234,5\n", "`1.234,5` is not"},
      {"t;x\n0,5;1\n1;1.234\n", "line 3, column `x`: `1.234` has `.`, but line 2 has `,`"},
      {"t,x\n1,\"1,250\"\n", "thousands separator"},
      {"t;x\n1;1.250\n", "thousands separator"},
  };
  for (const auto& [bytes, cause] : cases) {
    EXPECT_THAT(input_error([&] { read(bytes); }), AllOf(HasSubstr("points.csv"), HasSubstr(cause)))
        << bytes;
  }
}

Tensor read_observations(const std::string& bytes) {
  const ScratchFolder folder;
  const ColumnRequest request{.axes = {"t"}, .fields = {"u", "v", "w"}, .allows_gaps = true};
  return read_csv(folder.write("seen.csv", bytes), request).rows.nan_to_num(-9);
}

TEST(Csv, OptionalColumnsMayBeAbsentOrHaveGaps) {
  const Tensor expected = at::tensor({0.0, -9.0, 1.5, -9.0, 1.0, 2.0, -9.0, -9.0}).view({2, 4});
  for (const char* bytes : {"t,u,v\n0,,1.5\n1,2\n", "V;T;U\n1,5;0;#N/A\n;1;2\n",
                            "Probes of u and v and w over t\nt u v\n0 NaN 1.5\n1 2 -\n",
                            "t,u,v,w\n0,NA,1.5,\n1,2,n/a,null\n"}) {
    EXPECT_EQ(relative_error(read_observations(bytes), expected), 0) << bytes;
  }
}

TEST(Csv, NoOptionalColumnIsLostInSilence) {
  const std::pair<std::string, const char*> cases[] = {
      {"t,p\n0,1\n", "no column is named `u` or `v` or `w` in \"t | p\""},
      {"t,u,u\n0,1,2\n", "several columns"},
      {"t,u\n0,<0.1\n", "`<0.1` is not"},
      {"t,u\n0,inf\n", "`inf` is not"},
      {"t,u\n,1\n", "column `t`: the cell is empty"},
  };
  for (const auto& [bytes, cause] : cases) {
    EXPECT_THAT(input_error([&] { read_observations(bytes); }), HasSubstr(cause)) << bytes;
  }
}

ColumnTable read_export(const std::string& lines, const ColumnRequest& request) {
  const ScratchFolder folder;
  const std::string preamble =
      "% Model:  a.mph\n% Version:  COMSOL 6.1\n% Description:  \u901F\u5EA6 x, u, \xCB\xD9\n"
      "% Length unit:  mm\n";
  return read_csv(folder.write("a.dat", preamble + lines), request);
}

TEST(Csv, ComsolsTimesAreInItsTitles) {
  const ColumnRequest request{.axes = {"t", "x"}, .fields = {"u"}, .parameters = {{"k", 1.0 / 3}}};
  const Tensor expected = at::tensor({0, 1, 2, 5, 1, 3, 0, 4, 6, 5, 4, 7}).view({4, 3});
  for (const char* lines : {
           "% X   u (W/(m*K)) @ t=0 u (W/(m*K)) @ t=5\n1 2 3\n4 6 7\n",
           "% X,u @ t=5,T (K) @ t=5,u @ t=0,T (K) @ t=0\n1,3,9,2,9\n4,7,9,6,9\n",
           "% x  u @ 1: t=0, k=0.33333 m  u @ t=0, k=2 m  u @ t=5E0, k=0.33333 m\n1 2 9 3\n4 6 9 7",
           "% x,u @ t=0, k=2,u @ t=0, k=0.33333,d(u,x) @ t=0,u @ t=5\n1,9,2,9,3\n4,9,6,9,7\n",
           "% x;u @ t=0;u @ t=5\n1;2;3\n2.500;NaN;NaN\n4;6;7\n",
       }) {
    EXPECT_TRUE(read_export(lines, request).rows.equal(expected.to(at::kDouble))) << lines;
  }
  const ColumnTable points =
      read_export("% X T (K) @ t=0 T (K) @ t=5\n1 2 3\n", {.axes = {"t", "x"}});
  EXPECT_TRUE(points.rows.equal(at::tensor({0.0, 1.0, 5.0, 1.0}).view({2, 2})));
}

TEST(Csv, SaysWhatItLeftOutAndInWhichUnits) {
  const ColumnTable table =
      read_export("% x  u (m/s)  p (Pa)\n1 2 3\n2 NaN NaN\n", {.axes = {"x"}, .fields = {"u"}});
  EXPECT_THAT(table.notes, ElementsAre(HasSubstr("x (mm), u (m/s)"), HasSubstr("NaN at 1 points")));
  EXPECT_THAT(table.unused, ElementsAre("p (Pa)"));

  const ColumnTable timed = read_export("% x  u (K) @ t=0 ms  u (K) @ t=5 ms\n1 2 3\n",
                                        {.axes = {"t", "x"}, .fields = {"u"}});
  EXPECT_THAT(timed.notes, ElementsAre(HasSubstr("t (ms), x (mm), u (K)")));
  EXPECT_EQ(timed.rows[1][0].item<double>(), 5);
}

TEST(Csv, NamesWhatItCannotTakeFromComsol) {
  const ColumnRequest request{.axes = {"x"}, .fields = {"u", "v"}, .parameters = {{"Re", 400}}};
  const std::pair<std::string, const char*> cases[] = {
      {"% x u @ Re=100 v @ Re=100\n1 2 3\n", "the problem has Re = 400"},
      {"% x u @ t=0 v @ t=0 u @ t=1 v @ t=1\n1 2 3 4 5\n", "several columns are named `u`"},
      {"% x u v\n1 2 NaN\n", "`NaN` is not"},
      {"% x u v\n1 2 3\n% Model: a.mph\n", "appended"},
      {"% Grid\n0 1\n% Data\n% u (1)\n2 3\n", "format Grid"},
      {"% Coordinates\n0\n% Data (u)\n2\n", "format Sectionwise"},
  };
  for (const auto& [lines, cause] : cases) {
    EXPECT_THAT(input_error([&] { read_export(lines, request); }), HasSubstr(cause)) << lines;
  }
}

TEST(Csv, WhatItWritesReadsBackExactly) {
  RandomStream random(1);
  const Tensor rows = random.normal({200, 3}) * (50 * random.normal({200, 3})).exp();
  const ScratchFolder folder;
  const Path path = folder.path() / "out.csv";
  write_csv(path, {"t", "=a,\"b\"", "x"}, rows);
  EXPECT_TRUE(read_text(path).starts_with("t,\"'=a,\"\"b\"\"\",x\n"));
  EXPECT_TRUE(read_csv(path, {.axes = {"t", "x"}}).rows.equal(rows.slice(1, 0, 3, 2)));
}

TEST(Csv, AnyTextIsRefusedOrGivesFiniteNumbers) {
  RandomStream random(2);
  const std::string strays = ",;\t \"\n\r#.-e1tx";
  int accepted = 0;
  for (int trial = 0; trial < 500; ++trial) {
    std::string bytes = "t,x\n0.5,1\n\"2\",3\n";
    for (int edit = 0; edit <= trial % 3; ++edit) {
      bytes[random.below(std::ssize(bytes))] = strays[random.below(std::ssize(strays))];
    }
    input_error([&] {
      EXPECT_TRUE(read(bytes).isfinite().all().item<bool>()) << bytes;
      ++accepted;
    });
  }
  EXPECT_GT(accepted, 10);
}

}  // namespace
}  // namespace residua
