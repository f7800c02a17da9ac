// What `residua check` is made of: the printer, the trial of [exact], and the count of conditions.

#include <cmath>
#include <format>

#include "core/random.hpp"
#include "equation/conditions.hpp"
#include "equation/exact.hpp"
#include "equation/parser.hpp"
#include "equation/printer.hpp"
#include "equation/probe.hpp"
#include "equation/sizes.hpp"
#include "equation/trained_form.hpp"
#include "tests/lib/equation/problems.hpp"
#include "tests/support/testing.hpp"

namespace residua {
namespace {

using testing::IsEmpty;

const std::string start = "initial.u = 'sin(x)'\n";
const std::string walls = "boundary = [{ sides = ['x_min', 'x_max'], residual = 'u' }]\n";
const std::string solved = start + walls + "exact.u = 'exp(-0.5*t)*sin(x)'\n";

std::string printed(const std::string& residual) {
  const Problem problem = heat_problem("equations.pde = '" + residual + "'");
  return written(problem.families[0].residual, problem);
}

std::string faults(const std::string& changes) {
  return join(try_exact(heat_problem(changes)).faults(exact_tolerance));
}

TEST(Printer, WritesWhatWasUnderstoodInTheCustomaryOrder) {
  EXPECT_EQ(printed("-u_xx*nu + u_x*u + u_t - sin(2*pi*x)"), "u_t + u*u_x - nu*u_xx - sin(2*pi*x)");
  EXPECT_EQ(printed("diff(x*u_x, x)"), "u_x + x*u_xx");
  EXPECT_EQ(printed("-u^2"), "-u^2");
  EXPECT_EQ(printed("1/nu*u/(1 + x)"), "u/nu/(1 + x)");
  EXPECT_EQ(printed("abs(u)"), "where(u < 0, -u, u)");
}

TEST(Exact, SatisfiesTheResidualsThatItSolves) {
  const ExactTrial trial = try_exact(heat_problem(solved));
  EXPECT_THAT(names_of(trial.mismatches), ElementsAre("pde", "initial_u", "boundary"));
  for (const Mismatch& mismatch : trial.mismatches) EXPECT_LT(mismatch.share, 1e-14);
}

TEST(Exact, MissesAWrongResidualOfAnyKindOrSize) {
  EXPECT_THAT(faults(solved + "equations.pde = 'u_t + nu*u_xx'"),
              AllOf(HasSubstr("`pde` by 1 "), HasSubstr("other sign on `nu*u_xx`")));
  EXPECT_THAT(faults(solved + "equations.pde = '1e-20*(u_t - u_xx)'"), HasSubstr("`pde`"));
  EXPECT_THAT(faults(walls + "initial.u = '-sin(x)'\nexact.u = 'exp(-0.5*t)*sin(x)'"),
              HasSubstr("`initial_u`"));
  EXPECT_THAT(faults(walls + "exact.u = 'x'"),
              AllOf(HasSubstr("`boundary`"), HasSubstr("x = 6.28")));
  EXPECT_THAT(faults("domain.periodic = 'x'\nexact.u = 'x'"), HasSubstr("`periodic_x`"));
  EXPECT_THAT(faults("transform.u = '1 + x*net'\nexact.u = 'x'"), HasSubstr("`transform_x_min_u`"));
  EXPECT_THAT(faults("exact.u = 'sqrt(x - 1)'"), HasSubstr("not a finite number"));
}

TEST(Exact, CatchesTheSignOfATermThatIsBelowTheTolerance) {
  const std::string wave = "parameters.nu = 1e-6\nexact.u = 'exp(-nu*t)*sin(x - t)'\n";
  EXPECT_EQ(faults(wave + "equations.pde = 'u_t + u_x - nu*u_xx'"), "");
  EXPECT_THAT(faults(wave + "equations.pde = 'u_t + u_x + nu*u_xx'"), HasSubstr("`nu*u_xx`"));
}

TEST(Exact, FitsLearnedParametersWithinTheirBounds) {
  const std::string learned = solved + "parameters.nu = { guess = 30, min = 0 }\n";
  EXPECT_NEAR(try_exact(heat_problem(learned)).fitted.at("nu"), 0.5, 1e-9);
  EXPECT_EQ(faults(learned), "");
  EXPECT_THAT(faults(learned + "equations.pde = 'u_t + nu*u_xx'"), HasSubstr("`pde`"));
}

TEST(Omissions, NameWhatIsMissing) {
  const std::pair<std::string, const char*> cases[] = {
      {walls, "no initial condition for u\n"},
      {start + walls + "equations.pde = 'u_tt - u_xx'", "no initial condition for u_t"},
      {start + "boundary = [{ sides = 'x_min', residual = 'u_x' }]", "for u on x_max"},
      {start + "transform.u = 'x*net'", "for u on x_max"},
      {start + walls + "equations.pde = 'u_t + u_xxxx'", "x_min has 1 of the 2"},
      {start + walls + "equations.pde = 'u_t + u_xxx'", "need at least 3"},
      {start + "equations.pde = 'u_t + u_x'", "need at least 1"},
      {start + walls + "parameters.nu = { guess = 1 }", "nothing is observed"},
      {start + walls + "parameters.k = { guess = 1 }", "stay at its guess"},
      {start + walls + "fields = ['u', 'f']", "no residual names the field f"},
      {start + "equations.pde = 'u_t + (1 + x^2)*u_xx'", "check the sign of u_xx"},
      {start + "domain.periodic = 'x'\ntransform.u = 'x*net'", "not periodic in x"}};
  for (const auto& [changes, cause] : cases) {
    EXPECT_THAT(join(omissions(heat_problem(changes))), HasSubstr(cause)) << changes;
  }
}

TEST(Omissions, AreNoneForProblemsThatAreComplete) {
  EXPECT_THAT(omissions(heat_problem("transform.u = 'sin(x) + t*sin(x/2)*net'")), IsEmpty());
  EXPECT_THAT(omissions(whole_problem(R"(
    fields = ["u"]
    domain.x = [0, 1]
    equations.ode = "u_xx + u"
    boundary = [{ sides = "x_min", residual = "u" }, { sides = "x_min", residual = "u_x - 1" }])")),
              IsEmpty());
  for (const char* name :
       {"wave", "burgers", "allen-cahn", "kdv", "kuramoto-sivashinsky", "gray-scott", "cavity",
        "kolmogorov", "poisson-3d", "heated-rod", "boundary-layers", "plate"}) {
    const Settings root(read_settings_file(std::format("jobs/problems/{}.toml", name), "desk"));
    EXPECT_THAT(omissions(read_problem(root)), IsEmpty()) << name;
  }
}

TEST(Conditions, ThoseOfATransformAreStatedOnceForASolver) {
  const Problem stated = with_stated_conditions(heat_problem(R"(
    equations.pde = "u_tt - u_xx"
    transform.u = "sin(x) + 3*t*x + t^2*x*net"
    boundary = [{ sides = "x_min", residual = "u" }])"));
  ASSERT_THAT(names_of(stated.families),
              ElementsAre("pde", "initial_u", "initial_u_t", "boundary"));
  EXPECT_EQ(written(stated.families[2].residual, stated), "u_t - 3*x");
}

Tensor any_fields(const Derivative& d, const Tensor& points) {
  return (points.sum(1) + total_order(d.orders)).sin();
}

/// A text that is accepted must print as one that means the same.
void expect_printed_alike(const Problem& problem, Value settings) {
  const Expression& residual = problem.families[0].residual;
  const std::string text = written(residual, problem);
  const Tensor points = probe_points(problem.axes).slice(0, 0, 16);
  const Tensor values = values_at(residual, problem.parameters, points, any_fields);
  if (!(values.abs().max().item<double>() < 1e3) || text.find("e+") != text.npos) return;
  settings.set("equations.pde", text);
  const Problem again = read_problem(Settings(settings));
  const Tensor back = values_at(again.families[0].residual, again.parameters, points, any_fields);
  EXPECT_TRUE(back.allclose(values, 1e-2, 1e-2)) << text;
}

TEST(Fuzz, AnyProblemIsRefusedOrReviewed) {
  const std::vector<std::string> operands = {"u", "u_x", "u_t", "x", "t", "nu", "0", "2", "0.5"};
  const std::vector<std::string> forms = {
      "(#+#)",   "(#-#)",  "(#*#)",  "(#/#)",  "(#^#)",    "(-#)",      "sin(#)",
      "sqrt(#)", "log(#)", "exp(#)", "abs(#)", "max(#,#)", "diff(#,x)", "where(#<=#,#,#)"};
  const std::vector<std::string> keys = {"equations.pde", "initial.u", "transform.u", "exact.u"};
  RandomStream random(11);
  const auto any_of = [&](const auto& items) { return items[random.below(std::ssize(items))]; };
  int accepted = 0;
  constexpr int trials = 1200;
  for (int trial = 0; trial < trials; ++trial) {
    const std::string key = any_of(keys);
    std::string text = "#";
    for (int budget = trial % 7; text.find('#') != std::string::npos; --budget) {
      std::string part = any_of(budget > 0 ? forms : operands);
      if (part.starts_with('u') && key == "transform.u") part = "net";
      if (part.starts_with('u') && key == "exact.u") part = "x";
      text.replace(random.below(2) ? text.find('#') : text.rfind('#'), 1, part);
    }
    if (trial % 5 == 0) text[random.below(std::ssize(text))] = static_cast<char>(random.below(256));
    Value settings = heat_with(trial % 4 == 0 ? "parameters.nu = { guess = 1, min = 0 }" : "");
    settings.set(key, text);
    SCOPED_TRACE(std::format("{} = {}", key, text));
    const Settings root(settings);
    Problem problem;
    if (input_error([&] { problem = read_problem(root); }) != "no error") continue;
    ++accepted;
    omissions(problem);
    read_sizes(problem, root, /*estimates=*/true);
    EXPECT_EQ(as_trained(problem).families.size(), problem.families.size());
    if (key == "equations.pde") expect_printed_alike(problem, settings);
    if (key == "exact.u" && problem.learned.empty()) try_exact(problem);
  }
  EXPECT_GT(accepted, trials / 4);
  EXPECT_LT(accepted, trials * 3 / 4);
}

TEST(Fuzz, AnyDamageToAFileIsRefusedOrRead) {
  const std::string whole = read_text("jobs/problems/inverse-transport.toml") +
                            "[transform]\nu = \"1 + t*net\"\n[[boundary]]\nsides = [\"t_max\"]\n"
                            "residual = \"u_t\"\n";
  RandomStream random(12);
  int accepted = 0;
  constexpr int trials = 3000;
  for (int trial = 0; trial < trials; ++trial) {
    std::string text = whole;
    for (int edit = 0; edit <= trial % 3; ++edit) {
      const std::string splice =
          trial % 2 == 0 ? std::string(1, static_cast<char>(random.below(256)))
                         : whole.substr(random.below(std::ssize(whole)), random.below(9));
      text.replace(random.below(std::ssize(text)), random.below(4), splice);
    }
    SCOPED_TRACE(text);
    accepted += input_error([&] { whole_problem(text); }) == "no error";
  }
  EXPECT_GT(accepted, trials / 20);
  EXPECT_LT(accepted, trials * 3 / 4);
}

}  // namespace
}  // namespace residua
