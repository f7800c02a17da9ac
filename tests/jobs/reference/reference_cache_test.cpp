#include "jobs/reference/reference_cache.hpp"

#include <fstream>

#include "io/toml.hpp"
#include "tests/support/testing.hpp"

namespace residua {
namespace {

namespace fs = std::filesystem;

ReferenceJob job_of(const std::string& changes) {
  Value settings = parse_toml(R"toml(
fields = ["y"]
domain.t = [0, 1]
parameters.k = 1
equations.ode = "y_t + k*y"
initial.y = 1
score.twice = "2*y"
reference.grid = [3]
)toml",
                              "decay.toml");
  settings.merge(parse_toml(changes, "decay.toml"));
  const Settings root(settings);
  return {read_problem(root), root};
}

GridSolution solution_of(double rate) {
  const Tensor t = at::linspace(0, 1, 3, at::kDouble);
  const Tensor y = (-rate * t).exp();
  return {{{"t", t}}, {{"y", y}}, {{"twice", 2 * y}}, 1e-9, "-ts_type rk"};
}

class Cache : public testing::Test {
 protected:
  ScratchFolder folder;
  ReferenceCache cache{{}, folder.path() / "references"};
  ReferenceJob job = job_of("");
};

TEST_F(Cache, GivesBackWhatItKeptAndOnlyForTheSameSolution) {
  EXPECT_FALSE(cache.find(job));
  cache.keep(job, solution_of(1));
  const GridSolution found = cache.find(job_of("weights.ode = 3")).value();
  EXPECT_TRUE(found.fields[0].values.equal(solution_of(1).fields[0].values));
  EXPECT_TRUE(found.scores[0].values.equal(solution_of(1).scores[0].values));
  EXPECT_EQ(found.estimated_error, 1e-9);
  EXPECT_EQ(found.petsc_options, "-ts_type rk");

  for (const char* change : {"parameters.k = 1.0000000000000002", "reference.tolerance = 1e-6",
                             "score.twice = 'y + 1'", "reference.grid = [4]", "exact.y = 1"}) {
    EXPECT_FALSE(cache.find(job_of(change))) << change;
  }
  EXPECT_FALSE(ReferenceCache({"-ts_rtol 1"}, folder.path() / "references").find(job));
}

TEST_F(Cache, ATornOrForeignEntryIsAMissAndIsReplaced) {
  const ReferenceJob other = job_of("parameters.k = 2");
  cache.keep(other, solution_of(2));
  const Path entry = cache.entry(job);
  const auto seal = [](Path path) { return path.replace_extension("seal"); };
  const std::function<void()> damages[] = {
      [&] { fs::resize_file(entry, fs::file_size(entry) / 2); },
      [&] { std::fstream(entry).seekp(-1, std::ios::end).put('!'); },
      [&] { fs::remove(seal(entry)); },
      [&] {
        fs::copy(cache.entry(other), entry, fs::copy_options::overwrite_existing);
        fs::copy(seal(cache.entry(other)), seal(entry), fs::copy_options::overwrite_existing);
      },
  };
  for (const auto& damage : damages) {
    cache.keep(job, solution_of(1));
    ASSERT_TRUE(cache.find(job));
    damage();
    EXPECT_FALSE(cache.find(job));
  }
}

TEST_F(Cache, AFolderThatCannotBeWrittenKeepsNothing) {
  for (const Path& place : {folder.write("file", "") / "references", Path()}) {
    const ReferenceCache nowhere({}, place);
    nowhere.keep(job, solution_of(1));
    EXPECT_FALSE(nowhere.find(job));
  }
}

TEST_F(Cache, DropsWhatWasUnusedLongestAndNoOtherFile) {
  const ReferenceJob second = job_of("parameters.k = 2");
  const ReferenceJob third = job_of("parameters.k = 3");
  cache.keep(job, solution_of(1));
  cache.keep(second, solution_of(2));
  const Path mine = folder.write("references/mine.h5", "mine");
  fs::last_write_time(mine, fs::file_time_type::clock::now() - std::chrono::hours(9));
  ASSERT_TRUE(cache.find(job));

  const ReferenceCache small({}, folder.path() / "references",
                             fs::file_size(cache.entry(job)) * 5 / 2);
  small.keep(third, solution_of(3));
  EXPECT_TRUE(small.find(job) && small.find(third) && fs::exists(mine));
  EXPECT_FALSE(fs::exists(cache.entry(second)));
}

}  // namespace
}  // namespace residua
