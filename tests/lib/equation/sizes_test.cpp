#include "equation/sizes.hpp"

#include "tests/lib/equation/problems.hpp"
#include "tests/support/testing.hpp"

namespace residua {
namespace {

/// The resolved [sizes] that are not 1, as text.
std::string sizes_of(const Value& settings) {
  const Settings root(settings);
  Problem problem = read_problem(root);
  read_sizes(problem, root, /*estimates=*/true);
  root.refuse_unread();
  const Value resolved = root.resolved().at("sizes");
  Value sizes;
  for (const auto& [kind, table] : resolved.as<Value::Table>()) {
    for (const auto& [name, size] : table.as<Value::Table>()) {
      if (size.number() != 1) sizes[kind][name] = size;
    }
  }
  return sizes.is_null() ? "" : describe(sizes);
}

/// A steady problem with u = 0 at both ends of x in [0, 1000].
std::string sizes_on_a_rod(const std::string& changes) {
  Value settings = parse_toml(R"(
    fields = ["u"]
    domain.x = [0, 1000]
    boundary = [{ sides = ["x_min", "x_max"], residual = "u" }])",
                              "rod.toml");
  settings.merge(parse_toml(changes, "rod.toml"));
  return sizes_of(settings);
}

TEST(Sizes, OfAProblemInOrdinaryUnitsAreOne) {
  EXPECT_EQ(sizes_of(heat_with("initial.u = '3*sin(x)'")), "");
  // A short wave takes a large source, and sin(8 pi) is no small boundary value.
  EXPECT_EQ(sizes_on_a_rod("domain.x = [0, 1]\nequations.a = 'u_xx + 632*sin(8*pi*x)'"), "");
  EXPECT_EQ(sizes_on_a_rod("domain.x = [0, 1]\nequations.a = 'u_xx + u'\n"
                           "boundary = [{ sides = 'x_max', residual = 'u - sin(8*pi*x)' }]"),
            "");
  // A small start says nothing of where a nonlinear equation ends.
  EXPECT_EQ(sizes_of(heat_with("initial.u = 1e-4\nequations.pde = 'u_t - 9*u*(1 - u)'")), "");
}

TEST(Sizes, OfAnOutputCountFromFiveUpwards) {
  EXPECT_EQ(sizes_of(heat_with("initial.u = 20")), "{outputs = {u = 20}}");
}

TEST(Sizes, FollowTheUnitsOfLength) {
  const std::string source = "equations.a = 'u_xx + 1e-5*sin(pi*x/1000)'\n";
  EXPECT_EQ(sizes_on_a_rod(source), "{residuals = {a = 1e-06}}");
  // The solution of u'' = -1 peaks at 1.25e5.
  EXPECT_EQ(sizes_on_a_rod("equations.a = 'u_xx + 1'"),
            "{outputs = {u = 1e+05}, residuals = {boundary = 1e+05}}");
  EXPECT_THAT(sizes_on_a_rod(source + "transform.u = 'x*(1000 - x)*net'"),
              testing::MatchesRegex(".outputs = .u = [23]\\..e-06., residuals = .a = .*e-07.."));
}

TEST(Sizes, OfAFieldThatNothingForcesComeFromTheOthers) {
  EXPECT_EQ(sizes_on_a_rod("fields = ['u', 'f']\nequations.a = 'u_xx + f'\n"
                           "boundary = [{ sides = 'x_max', residual = 'u - 1' }]"),
            "{outputs = {f = 9.9e-06}, residuals = {a = 9.9e-06}}");
}

TEST(Sizes, CanBeGivenOrSwitchedOff) {
  const std::string equation = "equations.a = 'u_xx + 1'\n";
  EXPECT_EQ(sizes_on_a_rod(equation + "sizes.auto = false"), "");
  EXPECT_EQ(sizes_on_a_rod(equation + "sizes.outputs.u = 2"),
            "{outputs = {u = 2}, residuals = {a = 2e-06}}");
  EXPECT_THAT(input_error([&] { sizes_on_a_rod(equation + "sizes.residuals.boundry = 2"); }),
              HasSubstr("did you mean `boundary`?"));
}

}  // namespace
}  // namespace residua
