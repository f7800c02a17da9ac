#include "jobs/training/job_reader.hpp"

#include "io/json.hpp"
#include "io/toml.hpp"
#include "jobs/identity.hpp"
#include "tests/support/testing.hpp"

namespace residua {
namespace {

TEST(JobReader, GivesTheJobsThatAreReadAlone) {
  const std::vector<std::vector<std::pair<std::string, Value>>> changes{
      {},
      {{"train.lr", 0.5}, {"model.width", 6}},
      {{"train.optimizer", "adam"}, {"train.method", "oracle"}},
      {{"model.scale_inputs", false}},
      {{"reference.solver", "none"}},
      {{"sizes.auto", false}}};
  JobReader reader;
  int problems = 0;
  for (const auto& file : std::filesystem::directory_iterator("jobs/problems")) {
    if (file.path().extension() != ".toml") continue;
    ++problems;
    for (const auto& change : changes) {
      Value given = read_settings_file(file, "smoke");
      for (const auto& [key, value] : change) given.set(key, value);
      EXPECT_EQ(to_json(canonical(reader.read(given).settings())),
                to_json(canonical(TrainingJob(given).settings())))
          << file.path();
    }
  }
  EXPECT_GT(problems, 0);
}

TEST(JobReader, RefusesAnUnknownKeyInAKnownProblem) {
  Value given = read_settings_file("jobs/problems/wave.toml", "smoke");
  JobReader reader;
  reader.read(given);
  given.set("train.lrr", 0.1);
  EXPECT_THAT(input_error([&] { reader.read(given); }), HasSubstr("did you mean `lr`"));
}

}  // namespace
}  // namespace residua
