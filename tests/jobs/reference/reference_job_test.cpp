#include "jobs/reference/reference_job.hpp"

#include "core/device.hpp"
#include "io/json.hpp"
#include "io/toml.hpp"
#include "tests/support/testing.hpp"

namespace residua {
namespace {

constexpr const char* poisson = R"toml(
fields = ["u"]
domain = { x = [0, 1], y = [0, 2] }
equations.pde = "u_xx + u_yy - 2*y"
reference.grid = [3, 2]
)toml";

class Reference : public testing::Test {
 protected:
  ReferenceJob job(const std::string& changes) const {
    Value settings = parse_toml(poisson, in_folder("poisson.toml"));
    settings.merge(parse_toml(changes, in_folder("poisson.toml")));
    const Settings root(settings);
    return {read_problem(root), root};
  }

  std::string refusal(const std::string& changes) const {
    return input_error([&] { job(changes).solve(ignore_progress); });
  }

  Path in_folder(const std::string& name) const { return folder.path() / name; }

  void write_file(const std::vector<NamedTensor>& datasets) const {
    ResultWriter file(in_folder("mine.h5"), {});
    for (const NamedTensor& dataset : datasets) file.write(dataset.name, dataset.values);
    file.commit();
  }

  ScratchFolder folder;
};

TEST_F(Reference, ScoresOfAnExactSolutionSurviveTheFileBitForBit) {
  const ReferenceJob exact = job("exact.u = 'x^2*y'\nscore = { u = 'u', flux = 'u_x/3' }");
  const GridSolution solved = exact.solve(ignore_progress);
  const Tensor flux = at::tensor({0.0, 0.0, 0.0, 2.0, 0.0, 4.0}).view({3, 2}) / 3;
  EXPECT_LT(relative_error(solved.scores[1].values, flux), 1e-15);

  exact.write(in_folder("out.h5"), solved);
  EXPECT_THAT(Hdf5Reader(in_folder("out.h5")).members("scores"), ElementsAre("flux"));
  const GridSolution read = exact.read(in_folder("out.h5"));
  EXPECT_TRUE(read.scores[0].values.equal(solved.fields[0].values));
  EXPECT_TRUE(read.scores[1].values.equal(solved.scores[1].values));
  EXPECT_FALSE(read.estimated_error);

  const ReferenceJob again = job("reference.file = 'out.h5'\nscore.flux = 'u_x/3'");
  EXPECT_TRUE(again.solve(ignore_progress).scores[0].values.equal(solved.scores[1].values));
}

TEST_F(Reference, ItsIdentityHoldsOnlyWhatDeterminesTheSolution) {
  const auto identity = [&](const std::string& changes) {
    return to_json(job("exact.u = 'x'\n" + changes).settings());
  };
  EXPECT_EQ(identity("weights.pde = 5\ntrain.steps = 7\nreference.modes = 8"), identity(""));
  EXPECT_NE(identity("reference.grid = [4, 4]"), identity(""));
  EXPECT_EQ(identity("reference.file = 'a.h5'"), identity("reference.file = 'b.h5'"));
  EXPECT_THAT(job("reference.file = 'a.h5'").inputs(), ElementsAre(in_folder("a.h5")));
}

TEST_F(Reference, SaysWhyThereIsNone) {
  EXPECT_FALSE(job("").available());
  EXPECT_THAT(job("").why_unavailable(), HasSubstr("the problem is steady"));
  EXPECT_FALSE(job("exact.u = 'x'\nreference.solver = 'none'").available());
  EXPECT_THAT(refusal("reference.solver = 'fourier'"), HasSubstr("the problem is steady"));
}

TEST_F(Reference, EachShippedProblemFindsItsSource) {
  const std::pair<std::string, const char*> sources[] = {
      {"wave", "exact"},         {"burgers", "fourier"},
      {"allen-cahn", "fourier"}, {"kuramoto-sivashinsky", "fourier"},
      {"kdv", "fourier"},        {"gray-scott", "fourier"},
      {"cavity", "cavity"},      {"kolmogorov", "vorticity"}};
  for (const auto& [name, source] : sources) {
    const Settings root(read_settings_file("jobs/problems/" + name + ".toml", "paper"));
    EXPECT_EQ(ReferenceJob(read_problem(root), root).source(), source);
  }
}

TEST_F(Reference, ResolvesItsOwnSolversKeysAndNoOthers) {
  Value given = read_settings_file("jobs/problems/cavity.toml", "desk");
  given.set("reference", parse_toml("grid = [4, 4]\nrefinements = 1\nmodes = 8", "flags"));
  const Settings root(given);
  const ReferenceJob cavity(read_problem(root), root);
  EXPECT_EQ(cavity.settings().at("reference.cells"), Value(128));
  EXPECT_EQ(root.resolved().at("reference"), cavity.settings().at("reference"));
  EXPECT_FALSE(cavity.settings().find("reference.modes"));
}

TEST_F(Reference, ReadsACsvWhoseRowsFillAGridInAnyOrder) {
  folder.write("mine.csv", "U;y;x\n4;2;1\n1;0;0,5\n3;0;1\n2;2;0,5\n");
  const GridSolution solution =
      job("reference.file = 'mine.csv'\nscore.s = 'x*u'").solve(ignore_progress);
  EXPECT_EQ(relative_error(solution.fields[0].values.flatten(), at::arange(1, 5, at::kDouble)), 0);
  EXPECT_EQ(relative_error(solution.scores[0].values.flatten(), at::tensor({0.5, 1., 3., 4.})), 0);

  folder.write("mine.csv", "x,y,u\n0,0,1\n0,1,2\n1,0,3\n1,0,4\n");
  EXPECT_THAT(refusal("reference.file = 'mine.csv'"), HasSubstr("two values at x = 1, y = 0"));
}

TEST_F(Reference, ScatteredPointsSurviveTheFile) {
  folder.write("mine.dat", "x y u\n1 2 4\n0.5 1 2\n0 0 1\n0.5 1 2\n");
  const ReferenceJob given = job("reference.file = 'mine.dat'\nscore = { u = 'u', s = 'x*u' }");
  given.write(in_folder("out.h5"), given.solve(ignore_progress));
  const GridSolution read = given.read(in_folder("out.h5"));
  EXPECT_TRUE(read.is_scattered);
  EXPECT_THAT(read_back(read.coordinates[1].values), ElementsAre(0, 1, 2));
  EXPECT_THAT(read_back(read.scores[0].values), ElementsAre(1, 2, 4));
  EXPECT_THAT(read_back(read.scores[1].values), ElementsAre(0, 1, 4));
}

TEST_F(Reference, RefusesABadFileOrExactSolution) {
  const std::string file = "reference.file = 'mine.h5'\n";
  const NamedTensor x{"x", at::tensor({0.0, 0.5, 1.0})};
  const NamedTensor y{"y", at::tensor({0.0, 2.0})};
  const NamedTensor u{"u", at::ones({3, 2})};
  EXPECT_THAT(refusal(file), HasSubstr("cannot be read"));
  const std::pair<std::vector<NamedTensor>, const char*> cases[] = {
      {{x, u}, "dataset /y: is missing"},
      {{x, y}, "dataset /u: is missing"},
      {{x, y, {"u", u.values.t()}}, "shape is [2, 3], but the coordinates need [3, 2]"},
      {{x, y, {"u", u.values / 0}}, "NaN or an infinity"},
      {{x, {"y", u.values}, u}, "no vector"},
      {{x, {"y", 2 * y.values}, u}, "y runs from 0 to 4"},
  };
  for (const auto& [datasets, cause] : cases) {
    write_file(datasets);
    EXPECT_THAT(refusal(file), HasSubstr(cause));
  }
  write_file({x, y, u});
  EXPECT_THAT(refusal(file + "score.s = 'u_x'"), HasSubstr("as the dataset scores/s"));
  EXPECT_THAT(refusal(file + "reference.solver = 'fourier'"), HasSubstr("both a file and"));
  EXPECT_THAT(refusal("exact.u = 'sin(x)/x'"),
              HasSubstr("`exact.u`: this is not a finite number at x = 0, y = 0"));
}

}  // namespace
}  // namespace residua
