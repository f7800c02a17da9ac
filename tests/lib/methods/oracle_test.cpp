#include "methods/oracle.hpp"

#include "methods/conjugate_gradient.hpp"
#include "methods/method.hpp"
#include "tests/lib/methods/dense_problem.hpp"
#include "tests/support/testing.hpp"

namespace residua::oracle_test {
namespace {

constexpr int64_t m = 6;
constexpr int64_t p = 12;

/// A dense metric B, rows, and a step that raises their energy.
struct Scene {
  RandomStream random;
  Tensor root = random.normal({p, p});
  Tensor b_matrix = 1e-3 * (root.mm(root.t()) + at::eye(p, at::kDouble));
  Tensor theta = random.normal({p});
  DenseConstraints constraints{{.a = random.normal({m, p}), .offset = random.normal({m})}};
  Proposal proposal = rising_step();
  Oracle oracle{{.audit_rows = DenseConstraints::audit_rows}, at::kCPU};

  explicit Scene(int seed = 0) : random(seed) {}

  Tensor residual() const { return DenseSupport(constraints.support).residual(theta); }
  Tensor c() const { return constraints.support.a.t().mv(residual()); }
  Proposal rising_step() {
    Tensor u = random.normal({p});
    if (c().dot(b_matrix.mv(u)).item<double>() > 0) u = -u;
    return {.step = -b_matrix.mv(u),
            .direction = u,
            .metric = [b = b_matrix](const Tensor& v) { return b.mv(v); },
            .valid = at::ones({}, at::kBool)};
  }
  OracleOutcome correct() { return oracle.correct(theta, proposal, constraints, random); }
  /// |v|_P, with P formed.
  double length(const Tensor& v) const {
    return v.dot(at::linalg_solve(b_matrix, v)).sqrt().item<double>();
  }
  double controller(const std::string& name) const {
    return oracle.state().at(name).item<double>();
  }
};

TEST(Alignment, ConvergedCgMatchesADenseSolveInParameterSpace) {
  for (int seed = 0; seed < 10; ++seed) {
    const Scene scene(seed);
    const Tensor& c = scene.constraints.support.a;
    const Tensor lambda = at::scalar_tensor(1e-3, at::kDouble);
    const Tensor normal_matrix = c.t().mm(c) + lambda * scene.b_matrix.inverse();
    const Alignment found =
        align(DenseLinearisation(scene.residual(), c), scene.proposal.metric, lambda, 200);
    EXPECT_LT(relative_error(found.d, -at::linalg_solve(normal_matrix, scene.c())), 1e-10);
  }
}

TEST(ConjugateGradient, StopsOnAZeroResidual) {
  const auto twice = [](const Tensor& v) { return 2 * v; };
  const Tensor ones = at::ones({3}, at::kDouble);
  EXPECT_TRUE(conjugate_gradient(twice, ones, 16).equal(ones / 2));
  EXPECT_TRUE(conjugate_gradient(twice, 0 * ones, 16).equal(0 * ones));
}

TEST(Oracle, CommitsThePapersCorrectionWithinItsAuthority) {
  int at_bound = 0;
  for (int seed = 0; seed < 100; ++seed) {
    Scene scene(seed);
    const int64_t reads = read_back_count();
    const OracleOutcome outcome = scene.correct();
    ASSERT_EQ(outcome.ended_at, Line::commit);
    EXPECT_EQ(read_back_count() - reads, 2);

    const Tensor& a = scene.constraints.support.a;
    const Tensor& s = scene.proposal.step;
    const Tensor c = scene.c();
    const Tensor lambda = 1e-2 * c.dot(scene.b_matrix.mv(c)) / scene.residual().square().sum();
    const Tensor full = -at::linalg_solve(a.t().mm(a) + lambda * scene.b_matrix.inverse(), c);
    const double cancelling = (c.dot(s) / -c.dot(full)).item<double>();
    const double authority = 0.1 * scene.length(s) / scene.length(full);
    const Tensor d = outcome.parameters - scene.theta;
    EXPECT_LT(relative_error(d, std::min(cancelling, authority) * full), 1e-8);
    EXPECT_LE(scene.length(d), 0.1 * scene.length(s) * (1 + 1e-9));
    EXPECT_EQ(outcome.at_bound, authority < cancelling);
    at_bound += outcome.at_bound ? 1 : 0;
  }
  // Both terms of the minimum were tried.
  EXPECT_THAT(at_bound, AllOf(testing::Gt(5), testing::Lt(95)));
}

TEST(Oracle, EachAblationChangesItsOwnLine) {
  for (int seed = 0; seed < 20; ++seed) {
    Scene scene(seed);
    const Tensor& a = scene.constraints.support.a;
    const Tensor& s = scene.proposal.step;
    const Tensor c = scene.c();
    const auto ablated = [&](Ablation ablation) {
      scene.oracle =
          Oracle({.audit_rows = DenseConstraints::audit_rows, .ablation = ablation}, at::kCPU);
      return scene.correct().parameters - scene.theta;
    };
    const auto gauss_newton = [&](const Tensor& b) {
      const Tensor lambda = 1e-2 * c.dot(b.mv(c)) / scene.residual().square().sum();
      return -at::linalg_solve(a.t().mm(a) + lambda * b.inverse(), c);
    };
    const auto bounded = [&](const Tensor& d, const Tensor& b, double beta) {
      const Tensor ratio = (s.dot(at::linalg_solve(b, s)) / d.dot(at::linalg_solve(b, d))).sqrt();
      return d * at::minimum(c.dot(s) / -c.dot(d), beta * ratio);
    };
    const Tensor& b = scene.b_matrix;
    const Tensor identity = at::eye(p, at::kDouble);
    EXPECT_LT(
        relative_error(ablated(Ablation::identity), bounded(gauss_newton(identity), identity, 0.1)),
        1e-8);
    EXPECT_LT(relative_error(ablated(Ablation::first_order), bounded(-b.mv(c), b, 0.1)), 1e-8);
    EXPECT_LT(relative_error(ablated(Ablation::unbounded), bounded(gauss_newton(b), b, 1e30)),
              1e-8);
    scene.constraints.audit.offset = at::full({m}, std::nan(""), at::kDouble);
    EXPECT_LT(relative_error(ablated(Ablation::no_audit), bounded(gauss_newton(b), b, 0.1)), 1e-8);
  }
}

TEST(Oracle, AuthorityBoundHoldsAsBetaAdapts) {
  Scene scene;
  for (int step = 0; step < 60; ++step) {
    scene.constraints.support.slope = step % 20 < 10 ? 1 : 6;
    scene.proposal = scene.rising_step();
    const double beta = scene.controller("beta");
    const Tensor d = scene.correct().parameters - scene.theta;
    EXPECT_LE(scene.length(d), beta * scene.length(scene.proposal.step) * (1 + 1e-9));
    if (step == 9 || step == 19) {
      EXPECT_EQ(scene.controller("beta"), step == 9 ? 0.25 : 0.01);
      EXPECT_EQ(scene.controller("damping"), step == 9 ? 1e-4 : 0.1);
    }
  }
}

struct Closing {
  const char* why;
  void (*spoil)(Scene&);
  Line line;
  double beta = 0.1;
  double damping = 0.01;
};

TEST(Oracle, EachGateCanCloseAndOnlyRhoMovesTheControllers) {
  const std::vector<Closing> closings{
      {"no metric", [](Scene& s) { s.proposal.metric = {}; }, Line::certify},
      {"disowned", [](Scene& s) { s.proposal.valid.fill_(false); }, Line::certify},
      {"s is not -B u", [](Scene& s) { s.proposal.step *= 1.001; }, Line::certify},
      {"s is infinite", [](Scene& s) { s.proposal.step /= 0; }, Line::certify},
      {"the step descends",
       [](Scene& s) {
         s.proposal.step *= -1;
         s.proposal.direction *= -1;
       },
       Line::trigger},
      {"B is negative",
       [](Scene& s) {
         s.b_matrix *= -1;
         s.proposal.direction *= -1;
       },
       Line::align},
      {"rho < 0.1", [](Scene& s) { s.constraints.support.slope = 20; }, Line::validate, 0.05, 0.04},
      {"the energy rises",
       [](Scene& s) {
         s.constraints.support.slope = -1;
         s.proposal.step *= -1;
         s.proposal.direction *= -1;
       },
       Line::validate, 0.05, 0.04},
      {"other rows suffer",
       [](Scene& s) {
         s.constraints.audit.offset = s.constraints.support.offset - 2 * s.residual();
       },
       Line::audit, 0.125, 0.005},
      {"the audit is NaN",
       [](Scene& s) { s.constraints.audit.offset = at::full({m}, std::nan(""), at::kDouble); },
       Line::audit, 0.125, 0.005}};
  for (const Closing& closing : closings) {
    SCOPED_TRACE(closing.why);
    Scene scene;
    const Tensor native = scene.theta.clone();
    closing.spoil(scene);
    const int64_t reads = read_back_count();
    const OracleOutcome outcome = scene.correct();
    EXPECT_EQ(outcome.ended_at, closing.line);
    EXPECT_TRUE(outcome.parameters.equal(native));
    EXPECT_LE(read_back_count() - reads, 2);
    EXPECT_DOUBLE_EQ(scene.controller("beta"), closing.beta);
    EXPECT_DOUBLE_EQ(scene.controller("damping"), closing.damping);
  }
}

OptimizerSite matrix_site() {
  ParameterLayout layout;
  layout.add("w", {3, 4});
  return {.layout = layout, .options = at::kDouble};
}

TEST(Oracle, SoapsRefreshedBasisFailsCertification) {
  const auto soap = read_soap(Settings())(matrix_site());
  RandomStream random(4);
  soap->propose(random.normal({p}), 0.01);
  for (int k = 1; k <= 8; ++k) {
    Proposal proposal = soap->propose(random.normal({p}), 0.01);
    EXPECT_TRUE(is_certified(proposal).item<bool>());

    // The metric as the state after the step gives it, which every second step has refreshed.
    const State after = soap->state();
    const Tensor& el = after.at("w/left_basis");
    const Tensor& er = after.at("w/right_basis");
    const double h = 0.01 * std::sqrt(1 - std::pow(0.999, k)) / (1 - std::pow(0.9, k));
    proposal.metric = [&](const Tensor& v) {
      const Tensor rotated = el.t().mm(v.view({3, 4})).mm(er);
      return h * el.mm(rotated / (after.at("v").view({3, 4}).sqrt() + 1e-8)).mm(er.t()).view(-1);
    };
    EXPECT_EQ(is_certified(proposal).item<bool>(), k % 2 == 1) << k;
  }
}

// Each step is taken twice from the same state, natively and with ORACLE, on rows spoiled in turn.
TEST(OracleMethod, AClosedGateLeavesParametersAndOptimizerAsNativeDoes) {
  for (const OptimizerMaker& make : {read_adam(Settings()), read_soap(Settings())}) {
    Scene scene;
    const auto native = make(matrix_site());
    const auto corrected = make(matrix_site());
    const auto method =
        read_oracle(Settings(Value::Table{{"audit_rows", DenseConstraints::audit_rows}}))(at::kCPU);
    std::map<int64_t, int64_t> endings;
    for (int step = 0; step < 80; ++step) {
      // Large offsets make the gradient unrelated to the rows', so half the steps trigger.
      DenseObjective objective(scene.random, p);
      for (DenseRows& family : objective.families) family.offset *= 1000;
      const DenseRows rows{.a = scene.random.normal({m, p}), .offset = scene.random.normal({m})};
      DenseConstraints constraints(rows);
      if (step % 4 == 1) constraints.support.slope = 20;
      if (step % 4 == 2) constraints.audit.offset = -rows.offset - 2 * rows.a.mv(scene.theta);
      if (step % 4 == 3)
        constraints.support.slope = 1e200;  // C B C' overflows, so CG finds nothing.
      const auto context = [&](Optimizer& optimizer) {
        return StepContext{objective,   constraints, optimizer, at::ones({2}, at::kDouble),
                           step * 1e-4, scene.random};
      };
      const Tensor expected = native_step(scene.theta, context(*native)).parameters;
      scene.theta = method->step(scene.theta, context(*corrected)).parameters;

      const auto line = method->record().at("gates/ended_at")[step].item<int64_t>();
      ++endings[line];
      EXPECT_EQ(scene.theta.equal(expected), line != 9) << "line " << line;
      EXPECT_EQ(corrected->state(), native->state());
    }
    using testing::Key;
    ASSERT_THAT(endings, ElementsAre(Key(2), Key(4), Key(5), Key(7), Key(8), Key(9)));
    const State gates = method->record().part("gates");
    EXPECT_EQ(gates.count("certified"), 80 - endings[2]);
    EXPECT_EQ(gates.count("triggered"), 80 - endings[2] - endings[4]);
    EXPECT_EQ(gates.count("proposed"), endings[7] + endings[8] + endings[9]);
    EXPECT_EQ(gates.count("audit_rejected"), endings[8]);
    EXPECT_EQ(gates.count("accepted"), endings[9]);
  }
}

TEST(Audit, ARiseByItsResolutionRarelyPasses) {
  // Two families, whose rows change the energy by amounts that are uniform over widths 2 and 6.
  constexpr int64_t draws = 2000;
  RandomStream random(5);
  const Tensor changes = at::cat(
      {(2 * random.uniform({draws, 96}) - 1) / 96, (6 * random.uniform({draws, 32}) - 3) / 32}, 1);
  const double exact = std::sqrt(std::log(20) / 2 * (4.0 / 96 + 36.0 / 32));
  double found = 0;
  for (int k = 0; k < 200; ++k)
    found += audit_resolution(changes[k], {96, 32}).item<double>() / 200;
  // The range of m draws is (m - 1) / (m + 1) of the width.
  EXPECT_NEAR(found / exact, 31.0 / 33, 0.01);
  EXPECT_LT((changes.sum(1) + found <= 0).sum().item<int64_t>(), draws / 20);
}

}  // namespace
}  // namespace residua::oracle_test
