#include "io/csv.hpp"

#include "core/random.hpp"
#include "tests/support/testing.hpp"

namespace residua {
namespace {

Tensor read(const std::string& bytes, const std::vector<std::string>& names = {"t", "x"}) {
  const ScratchFolder folder;
  return read_csv_columns(folder.write("points.csv", bytes), names);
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
      {std::string("PK\3\4\0", 5), "not a text file"},
      {"t,x\n", "no rows"},
      {"0,1\n2,3\n", "line 1: no column is named `t`"},
      {"title\nt,y\n2,3\n", "line 2: no column is named `x` in \"t | y\""},
      {"t,x (mm)\n2,3\n", "no column is named `x`"},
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
  return read_csv_columns(folder.write("seen.csv", bytes), {"t"}, {"u", "v", "w"}).nan_to_num(-9);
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
      {"t,u,v (m/s)\n0,1,2\n", "remove the unit"},
      {"t,u,u\n0,1,2\n", "several columns"},
      {"t,u\n0,<0.1\n", "`<0.1` is not"},
      {"t,u\n0,inf\n", "`inf` is not"},
      {"t,u\n,1\n", "column `t`: the cell is empty"},
  };
  for (const auto& [bytes, cause] : cases) {
    EXPECT_THAT(input_error([&] { read_observations(bytes); }), HasSubstr(cause)) << bytes;
  }
}

TEST(Csv, WhatItWritesReadsBackExactly) {
  RandomStream random(1);
  const Tensor rows = random.normal({200, 3}) * (50 * random.normal({200, 3})).exp();
  const ScratchFolder folder;
  const Path path = folder.path() / "out.csv";
  write_csv(path, {"t", "=a,\"b\"", "x"}, rows);
  EXPECT_TRUE(read_text(path).starts_with("t,\"'=a,\"\"b\"\"\",x\n"));
  EXPECT_TRUE(read_csv_columns(path, {"t", "x"}).equal(rows.slice(1, 0, 3, 2)));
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
