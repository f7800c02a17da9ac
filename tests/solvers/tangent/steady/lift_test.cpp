#include <numbers>

#include "tests/solvers/tangent/checks.hpp"

namespace residua {
namespace {

using namespace checks;

Value lifted_to(int64_t points) {
  return Value::Table{{"physics", "darcy"}, {"task_points", points}};
}

std::unique_ptr<Physics> any_case(const PhysicsFamily& family) {
  const Tensor ones = at::ones(family.task_shape(), at::kDouble);
  return family.pose({{"diffusion", ones}, {"forcing", ones}});
}

TEST(SteadyLift, KeepsTheModesOfTheModelsGridAndTruncationDropsTheRest) {
  const auto mode = [](int64_t n, int64_t j, int64_t l) {
    const Tensor x = at::linspace(0, std::numbers::pi, n, at::kDouble);
    return at::outer((j * x).sin(), (l * x).sin());
  };
  const auto family = make_family(lifted_to(130), {32, 32});
  EXPECT_LT(relative_error(any_case(*family)->lift(mode(32, 30, 2)), mode(130, 30, 2)), 1e-13);
  EXPECT_LT(relative_error(family->truncate(mode(130, 30, 2) + mode(130, 1, 33)), mode(32, 30, 2)),
            1e-13);
}

TEST(SteadyLift, TruncationUndoesItAndEachWallKeepsToItself) {
  RandomStream random(21);
  for (int trial = 0; trial < 20; ++trial) {
    const auto up_to = [&](int most) { return static_cast<int64_t>(most * random.uniform()); };
    const std::array<int64_t, 2> shape = {3 + up_to(12), 3 + up_to(12)};
    const auto family = make_family(lifted_to(std::max(shape[0], shape[1]) + up_to(20)), shape);
    const auto physics = any_case(*family);
    const Tensor prediction = random.normal(shape);
    EXPECT_LT(relative_error(family->truncate(physics->lift(prediction)), prediction), 1e-13);

    prediction[-1] = 0;
    prediction.select(1, -1) = 0;
    const Tensor state = physics->lift(prediction);
    EXPECT_EQ(magnitude(state[-1]) + magnitude(state.select(1, -1)), 0);
    EXPECT_EQ(state[0][0].item<double>(), prediction[0][0].item<double>());
  }
}

TEST(SteadyLift, NeedsNodesAndAFinerGrid) {
  Value centred = lifted_to(20);
  centred["grid"] = "cell_centred";
  EXPECT_THAT(input_error([&] { make_family(centred, {9, 9}); }), HasSubstr("on nodes"));
  EXPECT_THAT(input_error([&] { make_family(lifted_to(10), {9, 11}); }), HasSubstr("at least 11"));
}

}  // namespace
}  // namespace residua
