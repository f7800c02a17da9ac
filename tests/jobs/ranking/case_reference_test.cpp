#include "jobs/ranking/case_reference.hpp"

#include <cmath>

#include "io/json.hpp"
#include "io/toml.hpp"
#include "tests/support/testing.hpp"

namespace residua {
namespace {

Value table(const std::string& text) { return parse_toml(text, "given.toml"); }

const std::string periodic = "length = 6\nduration = 1\ntask_points = 24\n";

TEST(CaseReference, EachPhysicsKeepsItsOwnKeysAlone) {
  const auto kept = [](const std::string& attributes, at::IntArrayRef shape) {
    const Settings given(table("refinements = [2, 4]\ntime_refinement = 3"));
    const Value settings = CaseReference(given, table(attributes), shape).settings();
    given.refuse_unread();
    EXPECT_EQ(given.resolved(), settings);
    return to_json(settings);
  };
  EXPECT_EQ(kept(periodic + "physics = 'burgers'", {3, 8}), R"({"refinements":[2,4]})");
  EXPECT_EQ(kept(periodic + "physics = 'sine_gordon'\nsubsteps = 5", {3, 8, 2}),
            R"({"refinements":[2,4],"time_refinement":3})");
  EXPECT_EQ(kept(periodic + "physics = 'sine_gordon'", {3, 8, 2}), R"({"refinements":[2,4]})");
  EXPECT_EQ(kept("physics = 'darcy'\ntask_points = 130", {32, 32}), R"({"points":[511,767]})");
  EXPECT_EQ(kept("physics = 'darcy'", {421, 421}), R"({"points":[1023,1535]})");
  EXPECT_EQ(kept("physics = 'darcy'\nface_average = 'harmonic'", {9, 9}),
            R"({"refinements":[2,4]})");
}

TEST(CaseReference, SineGordonTakesEightAndSixteenTimesTheSubsteps) {
  // A field that is constant in space is a pendulum, whose solve depends on the steps alone.
  const CaseInputs inputs = {{"initial", at::ones({8, 2}, at::kDouble)},
                             {"wave_speed", at::scalar_tensor(1, at::kDouble)},
                             {"mu", at::scalar_tensor(2, at::kDouble)}};
  const auto pendulum = [](int steps) {
    const double h = 1.0 / steps;
    double u = 1;
    double v = 1;
    for (int step = 0; step < steps; ++step) {
      v -= h * std::sin(u);
      u += h * v;
      v -= h * std::sin(u);
    }
    return at::tensor({u, v}, at::kDouble).expand({24, 2});
  };
  const CaseReference reference(
      Settings(), table(periodic + "physics = 'sine_gordon'\nsubsteps = 5"), {3, 8, 2});
  const auto [coarse, fine] = reference.solve(inputs);
  EXPECT_EQ(reference.summary(), "48 and 96 points");
  EXPECT_EQ(fine.sizes(), reference.state_shape());
  EXPECT_LT(relative_error(coarse[-1], pendulum(2 * 5 * 8)), 1e-12);
  EXPECT_LT(relative_error(fine[-1], pendulum(2 * 5 * 16)), 1e-12);
}

TEST(CaseReference, RefusesResolutionsThatDoNotRiseOrDoNotFit) {
  const auto refusal = [](const std::string& given) {
    const Value attributes = table("physics = 'darcy'\nface_average = 'harmonic'");
    return input_error([&] { CaseReference(Settings(table(given)), attributes, {200, 200}); });
  };
  EXPECT_THAT(refusal("points = [47, 31]"), HasSubstr("a coarser and then a finer"));
  EXPECT_THAT(refusal("refinements = 2"), HasSubstr("a coarser and then a finer"));
  EXPECT_THAT(refusal("refinements = [2, 64]"), HasSubstr("numbers in memory"));
}

}  // namespace
}  // namespace residua
