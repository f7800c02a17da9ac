#include "equation/problem.hpp"

#include <numbers>

#include "equation/program.hpp"
#include "io/json.hpp"
#include "tests/lib/equation/problems.hpp"
#include "tests/support/testing.hpp"

namespace residua {
namespace {

std::string refusal(const std::string& changes) {
  return input_error([&] { heat_problem(changes); });
}

/// The expression at (t, x) = (0.25, 2), with its derivatives set to 1, 2, 3, ... in their order.
double sample(const Expression& expression, const Parameters& parameters) {
  const Program program({expression}, parameters);
  const Tensor values = at::arange(1, std::ssize(program.derivatives()) + 1, at::kDouble);
  return program(at::tensor({0.25, 2.0}).view({1, 2}), values.view({values.size(0), 1}).unbind())[0]
      .item<double>();
}

TEST(Problem, ReadsTheShippedWave) {
  const Problem wave =
      read_problem(Settings(read_settings_file("jobs/problems/wave.toml", "desk")));
  EXPECT_THAT(names_of(wave.families), ElementsAre("pde", "initial_u", "initial_u_t", "walls"));
  EXPECT_THAT(wave.families[0].residual.derivatives(),
              ElementsAre(Derivative{0, {0, 2}}, Derivative{0, {2, 0}}));
  EXPECT_THAT(wave.families[2].sides, ElementsAre(Side{0, false}));
  EXPECT_THAT(wave.families[3].sides, ElementsAre(Side{1, false}, Side{1, true}));
  EXPECT_TRUE(wave.families[3].sums_sides);

  // Its exact solution satisfies every family.
  const Tensor points = grid_points(grid_coordinates(wave));
  for (const Family& family : wave.families) {
    Tensor where = points.clone();
    for (const Side& side : family.sides) where.select(1, side.axis).fill_(side.at_max ? 1 : 0);
    const Program residual({family.residual}, wave.parameters);
    std::vector<Expression> needed;
    for (const Derivative& d : residual.derivatives()) {
      needed.push_back(wave.exact[0].along(d.orders));
    }
    const Tensor r = residual(where, Program(needed, wave.parameters)(where, {}))[0];
    EXPECT_LT(r.abs().max().item<double>(), 1e-11) << family.name;
  }
}

TEST(Problem, OrdersAxesAndEvaluatesBounds) {
  const Problem problem = heat_problem("domain.y = ['-nu', 'sqrt(4)']\ndomain.periodic = 'x'");
  EXPECT_THAT(names_of(problem.axes), ElementsAre("t", "x", "y"));
  EXPECT_EQ(problem.axes[1].max, 2 * std::numbers::pi);
  EXPECT_TRUE(problem.axes[1].periodic);
  EXPECT_EQ(problem.axes[2].min, -0.5);
  EXPECT_EQ(grid_coordinates(problem)[2][-1].item<double>(), 2);
}

TEST(Problem, OnlyAPeriodicAxisOmitsItsFarEnd) {
  const std::string ring = "domain.x = [0, 2]\ndomain.periodic = 'x'\nreference.grid = [3, 4]\n";
  const std::vector<Tensor> open =
      grid_coordinates(heat_problem(ring + "reference.repeat_ends = false"));
  EXPECT_TRUE(open[0].equal(at::tensor({0.0, 0.5, 1.0})));
  EXPECT_TRUE(open[1].equal(at::tensor({0.0, 0.5, 1.0, 1.5})));

  const Settings closed(heat_with(ring));
  EXPECT_EQ(grid_coordinates(read_problem(closed))[1][-1].item<double>(), 2);
  EXPECT_EQ(closed.resolved().at("reference.repeat_ends"), Value(true));
}

TEST(Problem, DefinitionsComeInAnyOrderAndHaveDerivatives) {
  const Problem problem = heat_problem(R"toml(
define = { flux = "a*u_x", a = "b*x", b = 3 }
equations.pde = "u_t - flux_x")toml");
  // u_x = 1, u_xx = 2, u_t = 3.
  EXPECT_EQ(sample(problem.families[0].residual, problem.parameters), 3 - (3 * 1 + 3 * 2 * 2));
}

TEST(Problem, AParameterFollowsThoseThatItNames) {
  const Problem problem = heat_problem("parameters = { nu = '1/Re', Re = 4 }");
  EXPECT_EQ(problem.parameters, (Parameters{{"Re", 4}}));
  EXPECT_EQ(sample(problem.families[0].residual, {{"Re", 8}}), 2 - 1.0 / 8);
}

TEST(Problem, NamesOfConstantsElsewhereAreOrdinary) {
  const Problem problem = heat_problem(R"toml(
parameters = { E = 2, I = 3, gamma = 5, lambda = 7, e = 11, oo = 13, y = 17, u_0 = 19 }
equations.pde = "E*I*gamma*lambda*e*oo*y*u_0*u")toml");
  EXPECT_EQ(sample(problem.families[0].residual, problem.parameters), 9699690);
}

TEST(Problem, ResolvedSettingsReadBackAsTheSameProblem) {
  const Settings first(heat_with(R"toml(
define = { z2 = "a*x", a = "nu/3" }
parameters.small = 0.1234567890123456
equations.another = "u_x - z2*small"
initial = { u_t = 0, u = "sin(x)" }
boundary = [{ sides = "x_max", residual = "u_x + a*u", reduction = "SUM" },
            { sides = ["x_min"], residual = "u" }]
weights.boundary_2 = 10
score.slope = "u_x"
exact.u = "z2")toml"));
  const Problem a = read_problem(first);
  first.refuse_unread();
  const Settings second(parse_json(to_json(first.resolved()), "run.h5"));
  const Problem b = read_problem(second);
  second.refuse_unread();

  EXPECT_EQ(to_json(second.resolved()), to_json(first.resolved()));
  EXPECT_THAT(names_of(b.families),
              ElementsAre("pde", "another", "initial_u_t", "initial_u", "boundary", "boundary_2"));
  for (std::size_t k = 0; k < a.families.size(); ++k) {
    EXPECT_EQ(sample(a.families[k].residual, a.parameters),
              sample(b.families[k].residual, b.parameters));
    EXPECT_EQ(a.families[k].sides, b.families[k].sides);
  }
  EXPECT_TRUE(b.families[4].sums_sides);
  EXPECT_EQ(b.families[5].weight, 10);
  EXPECT_THAT(names_of(b.scores), ElementsAre("slope"));
}

TEST(Problem, AnErrorNamesFileLineKeyColumnAndNearestName) {
  EXPECT_THAT(refusal("\n[equations]\npde = 'u_t \u2212 nuu*u_xx'"),
              AllOf(HasSubstr("heat.toml: line 3"), HasSubstr("`equations.pde`: column 7 of"),
                    HasSubstr("unknown name `nuu`"), HasSubstr("did you mean `nu`?")));
}

TEST(Problem, RefusesWhatItCannotMean) {
  const std::pair<const char*, const char*> cases[] = {
      {"fields = []", "names no fields"},
      {"fields = ['u', 'u']", "is already"},
      {"fields = ['u', 'x']", "is already"},
      {"fields = ['u', 'u_x']", "reads as a derivative"},
      {"fields = ['u_x', 'u']", "reads as a derivative"},
      {"fields = ['u', 'a/b']", "cannot be a name"},
      {"domain.xx = [0, 1]", "did you mean `x`?"},
      {"domain.x = [1, 0]", "no interval"},
      {"domain.x = [0, inf]", "no finite"},
      {"domain.x = 1", "two bounds"},
      {"domain.x = [0, 't']", "varies"},
      {"domain.periodic = ['y']", "not an axis"},
      {"parameters.pi = 3", "already has a meaning"},
      {"parameters.nu = 'x'", "varies"},
      {"parameters.nu = true", "write a number"},
      {"parameters.nu = 'nu'", "nu -> nu"},
      {"parameters.nu = { min = 0 }", "`parameters.nu.guess`: is missing"},
      {"parameters.nu = { gues = 1 }", "did you mean `guess`?"},
      {"parameters.nu = { guess = 0, min = 0 }", "strictly within"},
      {"parameters.nu = { guess = 2, max = 1 }", "strictly within"},
      {"parameters.nu = { guess = 1 }\ndomain.x = [0, '2*nu']", "`nu`, which is learned"},
      {"parameters.nu = { guess = 1 }\nscore.flux = 'nu*u_x'", "the learned `nu`"},
      {"transform.u = 'x'", "does not depend on `net`"},
      {"transform.u = 'x*u'", "names a field"},
      {"transform.u = 'diff(net, x)'", "derivative of `net`"},
      {"transform.u = 'x*nett'", "did you mean `net`?"},
      {"transform.w = 'net'", "unknown key"},
      {"transform.u = 'net'\nparameters.net = 1", "declared as well"},
      {"equations.pde = 'u - net'", "unknown name `net`"},
      {"data = [{ path = 'a.csv' }]", "unknown key"},
      {"data = [{ name = 'a' }]", "names no file"},
      {"defne.f = 1\nequations.pde = 'u - f'", "did you mean `define`?"},
      {"define = { a = 'b', b = 'c + 1', c = 'sin(b)' }", "b -> c -> b"},
      {"define.unused = 'q'", "unknown name `q`"},
      {"equations.pde = 'u/(nu - 0.5)'", "no finite"},
      {"equations.pde = 'u - u'", "depends on no field"},
      {"equations.pde = 'u_y'", "needs the axis y"},
      {"equations.pde = 'u_xxxxx'", "needs u_xxxxx"},
      {"equations.pde = 'diff(u_xxxx, t)'", "needs u_txxxx"},
      {"domain.xi = [0, 1]", "unknown key"},
      {"parameters.nu = { range = [2, 1] }", "no interval"},
      {"parameters.nu = { range = 3 }", "two bounds"},
      {"parameters.nu = { range = [1, 2], guess = 1 }", "cannot be learned"},
      {"parameters.nu = { range = [0, 2], scale = 'log' }", "must be positive"},
      {"parameters.nu = { range = [1, 2] }\ndomain.x = [0, 'nu']", "`nu`, which has a range"},
      {"parameters.k = { range = [1, 2] }\nequations.pde = 'u_k'", "unknown name"},
      {"parameters.k = { range = [1, 2] }\nequations.pde = 'diff(u, k)'", "needs an axis"},
      {"parameters.k = { range = [1, 2] }\nboundary = [{ sides = 'k_min', residual = 'u' }]",
       "not a side"},
      {"equations.'a/b' = 'u'", "cannot be a name"},
      {"initial.v = 0", "neither a field"},
      {"initial.u_x = 0", "neither a field"},
      {"initial.u = 'u'", "to itself"},
      {"initial.u = 0\ndomain.periodic = 't'", "not periodic"},
      {"boundary = [{ side = 'x_min', residual = 'u' }]", "did you mean `sides`?"},
      {"boundary = [{ sides = 'xmin', residual = 'u' }]", "did you mean `x_min`?"},
      {"boundary = [{ sides = 'x_min' }]", "is missing"},
      {"boundary = [{ residual = 'u' }]", "names no side"},
      {"boundary = [{ sides = ['x_min', 'x_min'], residual = 'u' }]", "twice"},
      {"boundary = [{ sides = 'x_min', residual = 0 }]", "depends on no field"},
      {"boundary = [{ name = 'pde', sides = 'x_min', residual = 'u' }]", "two families"},
      {"boundary = [{ sides = 'x_min', residual = 'u' }]\ndomain.periodic = 'x'", "periodic axis"},
      {"weights.pdf = 2", "did you mean `pde`?"},
      {"weights.pde = -1", "above 0"},
      {"exact.v = 0", "unknown key"},
      {"exact.u = 'u_x'", "cannot name a field"},
      {"fields = ['u', 'v']\nexact.u = 0", "`exact.v`: is missing"},
      {"reference.grid = [5]", "1 counts for 2 axes"},
      {"reference.grid = [1e6, 1e6]", "1e+12 points"},
  };
  for (const auto& [changes, cause] : cases) {
    EXPECT_THAT(refusal(changes), HasSubstr(cause)) << changes;
  }
}

TEST(Problem, RefusesDefinitionsThatWouldExhaustTheMachine) {
  std::string doubling = "[define]\na0 = 'x'\n";
  std::string waiting = "[define]\n";
  std::string nesting = doubling;
  for (int k = 0; k < 500; ++k) {
    nesting += std::format("a{} = 'sin(a{})'\n", k + 1, k);
    doubling += std::format("a{0} = 'sin(a{1}) + cos(a{1})'\n", k + 1, k);
    waiting +=
        std::format("a{} = '{}a{}{}'\n", k, std::string(63, '('), k + 1, std::string(63, ')'));
  }
  EXPECT_THAT(refusal(doubling), HasSubstr("written out in full"));
  EXPECT_THAT(refusal(nesting), HasSubstr("nests more than"));
  EXPECT_THAT(refusal(waiting), HasSubstr("wait on later ones"));
}

}  // namespace
}  // namespace residua
