#include "solvers/certificate/steady_certifier.hpp"

#include <boost/multiprecision/cpp_bin_float.hpp>

#include "core/device.hpp"
#include "solvers/discretization/elliptic/elliptic_solver.hpp"
#include "tests/solvers/runtime.hpp"
#include "tests/solvers/tangent/steady/dense_steady.hpp"

namespace residua {
namespace {

using Wide = boost::multiprecision::cpp_bin_float_50;
using Exact = DenseSteady<Wide>;
using Plain = DenseSteady<double>;

SteadyEquation equation_of(const SteadySample& s) {
  const PointLayout layout = s.grid == "nodes"          ? PointLayout::nodes
                             : s.grid == "cell_centred" ? PointLayout::centres
                                                        : PointLayout::open;
  return {.grid = even_grid({s.nx, s.ny}, {s.length_x, s.length_y}, layout),
          .average = s.average == "harmonic" ? FaceAverage::harmonic : FaceAverage::arithmetic,
          .diffusion = s.a,
          .forcing = s.f,
          .lambda = s.lambda,
          .gamma = s.gamma};
}

/// A case's solution to 40 digits and more.
class Truth {
 public:
  explicit Truth(const SteadySample& s) : dense_(s), u_(Exact::listed(s.solve())) {
    for (int step = 0; step < 3; ++step) u_ = dense_.newton_step(u_);
    const Exact::Vector r = dense_.defect(u_);
    const Exact::Vector f = Exact::listed(s.f);
    EXPECT_TRUE(Exact::dot(r, r) < 1e-78 * Exact::dot(f, f)) << s.name();
    rounded = at::tensor(std::vector<double>(u_.begin(), u_.end()), at::kDouble).view_as(s.f);
  }

  /// How many of the intervals miss their true gap.
  int64_t misses(const Tensor& tasks, const Tensor& lower, const Tensor& upper) const {
    std::vector<Wide> losses;
    for (const Tensor& y : tasks.unbind()) losses.push_back(dense_.loss(u_, Exact::listed(y)));
    const auto low = lower.accessor<double, 2>();
    const auto high = upper.accessor<double, 2>();
    int64_t count = 0;
    for (int64_t i = 0; i < tasks.size(0); ++i) {
      for (int64_t j = 0; j < tasks.size(0); ++j) {
        const Wide gap = losses[i] - losses[j];
        if (!(Wide(low[i][j]) <= gap && gap <= Wide(high[i][j]))) ++count;
      }
    }
    return count;
  }

  Tensor rounded;

 private:
  Exact dense_;
  Exact::Vector u_;
};

/// The centred intervals in plain doubles and without inflation, from solves that return `share` of
/// the solution. They must fail the property test, or that test would show nothing.
std::pair<Tensor, Tensor> naive_bounds(const SteadySample& s, const Tensor& proxy,
                                       const Tensor& tasks, double share) {
  const Plain dense(s);
  const Plain::Vector q = dense.without_walls(Plain::listed(proxy));
  const Plain::Vector r = dense.defect(q);
  const Plain::Vector x_r = dense.solve(0.75, q, r);
  const int64_t count = tasks.size(0);
  const Tensor lower = at::zeros({count, count}, at::kDouble);
  const Tensor upper = at::zeros_like(lower);
  for (int64_t i = 0; i < count; ++i) {
    for (int64_t j = 0; j < i; ++j) {
      const Plain::Vector y_i = Plain::listed(tasks[i]);
      const Plain::Vector y_j = Plain::listed(tasks[j]);
      Plain::Vector g(dense.size);
      double gap = 0;
      for (int64_t p = 0; p < dense.size; ++p) {
        g[p] = dense.weights[p] * (y_j[p] - y_i[p]);
        gap += g[p] * ((q[p] - y_i[p]) + (q[p] - y_j[p]));
      }
      g = dense.without_walls(g);
      const double centre = gap - share * Plain::dot(x_r, g);
      const double radius =
          share * std::sqrt(Plain::dot(r, x_r) * Plain::dot(g, dense.solve(0.75, q, g)));
      lower.accessor<double, 2>()[i][j] = centre - radius;
      upper.accessor<double, 2>()[i][j] = centre + radius;
    }
  }
  return {lower - upper.t(), upper - lower.t()};
}

/// Candidates around u, with boundary values: ordinary ones, mirror images whose losses tie to
/// within rounding, a pair a few roundings apart, a pair that ties and differs only on a wall, and
/// a pair along the proxy's error, for which the theorem is sharp.
Tensor hard_candidates(RandomStream& random, const Tensor& u, const Tensor& proxy) {
  const double size = u.abs().max().item<double>() * std::pow(10, -3 * random.uniform());
  const Tensor a = size * random.normal(u.sizes());
  const Tensor b = size * random.normal(u.sizes());
  const Tensor along = size * (proxy - u) / ((proxy - u).abs().max() + 1e-300);
  const Tensor shuffled = u + a;
  const Tensor wall = shuffled[0].slice(0, 1, -1);
  wall.copy_(wall.roll(1));
  return at::stack({u + a, u - a, u + b, (u + b) * (1 + 4e-16), shuffled, u + along, u - along, u});
}

struct Tally {
  int64_t pairs = 0;
  int64_t decided = 0;

  void add(const GapBounds& bounds) {
    pairs += bounds.upper.size(0) * (bounds.upper.size(0) - 1) / 2;
    decided += (bounds.upper < 0).sum().item<int64_t>();
  }
  double share() const { return static_cast<double>(decided) / static_cast<double>(pairs); }
};

bool decides_all_of(const GapBounds& first, const GapBounds& second) {
  return ((first.upper < 0) <= (second.upper < 0)).all().item<bool>();
}

TEST(Certificate, EveryIntervalHoldsTheMultiprecisionGap) {
  Tally good;
  Tally poor;
  std::map<std::string, int64_t> plain_misses;
  std::map<std::string, int64_t> uninflated_misses;
  for (int64_t trial = 0; trial < 24; ++trial) {
    RandomStream random = RandomStream(1).child(trial);
    const int64_t nx = 3 + random.below(4);
    const int64_t ny = 3 + random.below(4);
    for (SteadySample s : steady_samples(random.child("case"), nx, ny)) {
      // A uniform medium without reaction attains the eigenvalue bound; a cube spans decades.
      s.a = s.a.pow(std::array{0, 1, 3}[trial % 3]);
      if (trial % 2 == 0) s.lambda = 0;
      if (trial % 4 == 0) s.gamma = 0;
      SCOPED_TRACE(std::format("trial {}: {}", trial, s.name()));
      const Truth truth(s);
      const Tensor& u = truth.rounded;
      const SteadyEquation equation = equation_of(s);
      const SteadyStencil<double> stencil(equation);
      const SteadyCertifier certifier(equation);

      // At q = -2u the constant 3/4 is attained.
      const Tensor noise = random.normal(u.sizes()) * u.abs().max();
      for (const Tensor& proxy : {u, u + 1e-9 * noise, u + 0.1 * noise, u + 0.01, -2 * u}) {
        const Tensor tasks = hard_candidates(random, u, proxy);
        const GapBounds bounds = certifier.bound(proxy, tasks, 0);
        ASSERT_EQ(truth.misses(tasks, bounds.lower, bounds.upper), 0);
        ASSERT_EQ(truth.misses(tasks, bounds.gap - bounds.bound, bounds.gap + bounds.bound), 0);
        ASSERT_TRUE(bounds.upper.isfinite().all().item<bool>());
        good.add(bounds);

        // Too short, too long, absent or reversed, and noisy up to the walls.
        const double share = std::array{0.3, 0.9, 1.5, 0.0, -1.0}[random.below(5)];
        const double fuzz = std::array{0.0, 1e-3, 0.3}[random.below(3)];
        EllipticSolver solver(stencil, 0.75, add_frame(equation.grid, proxy));
        const auto poorly = [&](const Tensor& b) {
          const Tensor x = solver.solve(b);
          return share * x + fuzz * x.abs().max() * random.normal(x.sizes());
        };
        const auto halved = [&](const Tensor& b) { return solver.solve(b) / 2; };
        const GapBounds wide = certifier.bound_with(poorly, proxy, tasks, 0);
        ASSERT_EQ(truth.misses(tasks, wide.lower, wide.upper), 0);
        poor.add(wide);

        if (trial < 12) {
          const GapBounds bulk = certifier.bound_in_bulk(proxy, tasks, 0);
          ASSERT_EQ(truth.misses(tasks, bulk.lower, bulk.upper), 0);
          ASSERT_EQ(truth.misses(tasks, bulk.gap - bulk.bound, bulk.gap + bulk.bound), 0);
          ASSERT_TRUE(decides_all_of(bounds, bulk));
          const GapBounds loose = certifier.bound_in_bulk_with(halved, proxy, tasks, 0);
          ASSERT_EQ(truth.misses(tasks, loose.lower, loose.upper), 0);
        }

        const bool is_at_rounding = proxy.is_same(u);
        const auto [lower, upper] = naive_bounds(s, proxy, tasks, is_at_rounding ? 1 : 0.3);
        (is_at_rounding ? plain_misses : uninflated_misses)[s.grid + s.average] +=
            truth.misses(tasks, lower, upper);
      }
    }
  }
  // Infinite intervals would hold everything.
  EXPECT_GT(good.share(), 0.4);
  EXPECT_GT(poor.share(), 0.2);
  for (const auto* misses : {&plain_misses, &uninflated_misses}) {
    EXPECT_THAT(*misses, AllOf(testing::SizeIs(6),
                               testing::Each(testing::Pair(testing::_, testing::Gt(0)))));
  }
}

TEST(Certificate, AccurateSolvesGiveTheTheoremsInterval) {
  RandomStream random(2);
  for (const SteadySample& s : steady_samples(random.child("case"), 9, 8)) {
    const Tensor u = s.solve();
    const Tensor proxy = u + 0.05 * random.normal(u.sizes());
    Tensor tasks = u + 0.3 * random.normal({4, s.nx, s.ny});
    tasks[3] = tasks[2] + 1e-9 * random.normal(u.sizes());
    const GapBounds bounds = s.pose()->certifier()->bound(proxy, tasks, 0);
    const auto [lower, upper] = naive_bounds(s, proxy, tasks, 1);
    EXPECT_LT(relative_error(bounds.lower, lower), 1e-9) << s.name();
    EXPECT_LT(relative_error(bounds.upper, upper), 1e-9) << s.name();
    EXPECT_LT(relative_error(bounds.upper[2][3], upper[2][3]), 1e-8) << s.name();
  }
}

TEST(Certificate, InBulkItIsAsSharpWithNoSolvePerPair) {
  constexpr int64_t models = 40;
  RandomStream random(6);
  for (const SteadySample& s : steady_samples(random.child("case"), 9, 8)) {
    const SteadyEquation equation = equation_of(s);
    const SteadyStencil<double> stencil(equation);
    const SteadyCertifier certifier(equation);
    const Tensor u = s.solve();
    const Tensor tasks = u + 0.3 * random.normal({models, s.nx, s.ny});
    tasks[7].copy_(tasks[3]);
    for (const auto& [error, eps] : {std::pair(0.0, 0.0), {0.0, 0.01}, {0.01, 0.0}, {0.01, 0.01}}) {
      const Tensor proxy = u + error * random.normal(u.sizes());
      EllipticSolver solver(stencil, 0.75, add_frame(equation.grid, proxy));
      int64_t solves = 0;
      const auto counted = [&](const Tensor& b) {
        ++solves;
        return solver.solve(b);
      };
      const GapBounds bulk = certifier.bound_in_bulk_with(counted, proxy, tasks, eps);
      const GapBounds sharp = certifier.bound(proxy, tasks, eps);
      EXPECT_EQ(solves, error == 0 ? 0 : models + 1) << s.name();
      EXPECT_TRUE(decides_all_of(sharp, bulk)) << s.name();
      EXPECT_LT(relative_error(bulk.upper, sharp.upper), 1e-8) << s.name();
      EXPECT_EQ(bulk.upper[3][7].item<double>(), 0);
    }
  }
}

// With two intervals a side the least eigenvalue is the bound m, so with x = 0 nothing is lost.
TEST(Certificate, TheEigenvalueBoundIsAttained) {
  const Tensor ones = at::ones({3, 3}, at::kDouble);
  const SteadySample s{.length_x = 3, .length_y = 0.7, .a = 5 * ones, .f = ones, .lambda = 2};
  const SteadyCertifier certifier(equation_of(s));
  const auto none = [](const Tensor& b) { return at::zeros_like(b); };
  const double rho = certifier.bound(ones, ones.unsqueeze(0), 0).rho;
  EXPECT_NEAR(certifier.bound_with(none, ones, ones.unsqueeze(0), 0).rho, rho, 1e-12 * rho);
}

TEST(Certificate, TheDiscrepancyCoversEveryTruthWithinIt) {
  constexpr double eps = 0.01;
  RandomStream random(3);
  for (const SteadySample& s : steady_samples(random.child("case"), 7, 6)) {
    const auto physics = s.pose();
    const Tensor u = s.solve();
    const Tensor y = u + 0.3 * random.normal({2, s.nx, s.ny});
    const auto square = [&](const Tensor& v) {
      return (physics->weights() * v.square()).sum().item<double>();
    };
    const GapBounds bounds = physics->certifier()->bound(u, y, eps);
    // The two truths that move the gap most reach the ends.
    const Tensor shift = eps * (y[1] - y[0]) / std::sqrt(square(y[1] - y[0]));
    const auto gap = [&](const Tensor& z) { return square(z - y[0]) - square(z - y[1]); };
    EXPECT_THAT(bounds.upper[0][1].item<double>() - gap(u + shift),
                AllOf(testing::Gt(0), testing::Lt(1e-8)));
    EXPECT_THAT(gap(u - shift) - bounds.lower[0][1].item<double>(),
                AllOf(testing::Gt(0), testing::Lt(1e-8)));
  }
}

/// Pair by pair, and in bulk.
class SmallCase : public testing::TestWithParam<bool> {
 protected:
  GapBounds bound(const Tensor& y) const {
    const SteadyCertifier certifier(equation_of(s));
    return GetParam() ? certifier.bound_in_bulk(u, y, 0) : certifier.bound(u, y, 0);
  }

  static int64_t unproved(const GapBounds& bounds) {
    return ((bounds.lower == -HUGE_VAL) & (bounds.upper == HUGE_VAL)).sum().item<int64_t>();
  }

  SteadySample s = steady_samples(RandomStream(4), 6, 5)[1];
  Truth truth{s};
  Tensor u = truth.rounded.clone();
  Tensor tasks = u + 0.1 * RandomStream(5).normal({4, 6, 5});
};

INSTANTIATE_TEST_SUITE_P(Certificate, SmallCase, testing::Bool());

TEST_P(SmallCase, OneCandidateHasNoRival) {
  const GapBounds bounds = bound(tasks.slice(0, 0, 1));
  EXPECT_THAT(read_back(at::cat({bounds.lower, bounds.upper})), ElementsAre(0, 0));
  EXPECT_LT(bounds.rho, 1e-10);
}

TEST_P(SmallCase, EqualCandidatesTieExactlyAndTheWallsCanDecide) {
  tasks[1] = tasks[0];
  tasks[2] = tasks[0];
  tasks[2][0] *= 2;
  const GapBounds bounds = bound(tasks);
  EXPECT_EQ(truth.misses(tasks, bounds.lower, bounds.upper), 0);
  EXPECT_EQ(bounds.lower[0][1].item<double>(), 0);
  EXPECT_EQ(bounds.upper[0][1].item<double>(), 0);
  EXPECT_LT(bounds.upper[0][2].item<double>(), 0);
}

TEST_P(SmallCase, AWildCandidateSpoilsOnlyItsOwnPairs) {
  const Tensor others = bound(tasks.slice(0, 1)).upper;
  for (const double wild : {static_cast<double>(NAN), HUGE_VAL, 1e300}) {
    tasks[0][2][2] = wild;
    const GapBounds bounds = bound(tasks);
    EXPECT_EQ(unproved(bounds), 6);
    EXPECT_LT(relative_error(bounds.upper.slice(0, 1).slice(1, 1), others), 1e-9);
  }
}

TEST_P(SmallCase, AbstainsOnWrongSignsAndOnValuesThatAreNotFinite) {
  EXPECT_EQ(unproved(bound(tasks)), 0);
  const auto with = [](const Tensor& field, double value) {
    Tensor changed = field.clone();
    changed[2][2] = value;
    return changed;
  };
  const SteadySample sound = s;
  const std::vector<std::function<void()>> faults = {[&] { s.lambda = -1e-9; },
                                                     [&] { s.gamma = -1e-9; },
                                                     [&] { s.lambda = NAN; },
                                                     [&] { s.gamma = HUGE_VAL; },
                                                     [&] { s.a = with(s.a, 0); },
                                                     [&] { s.a = with(s.a, NAN); },
                                                     [&] { s.a = with(s.a, HUGE_VAL); },
                                                     [&] { s.f = with(s.f, NAN); },
                                                     [&] { u = with(u, NAN); },
                                                     [&] { u = with(u, 1e200); }};
  for (const auto& fault : faults) {
    fault();
    EXPECT_EQ(unproved(bound(tasks)), 12) << &fault - faults.data();
    s = sound;
    u = truth.rounded;
  }
}

TEST_P(SmallCase, SolvesThatReturnNanOnlyWidenTheBounds) {
  const auto broken = [](const Tensor& b) { return at::full_like(b, NAN); };
  const SteadyCertifier certifier(equation_of(s));
  const GapBounds bounds = GetParam() ? certifier.bound_in_bulk_with(broken, u + 0.1, tasks, 0)
                                      : certifier.bound_with(broken, u + 0.1, tasks, 0);
  EXPECT_EQ(unproved(bounds), 0);
  EXPECT_EQ(truth.misses(tasks, bounds.lower, bounds.upper), 0);
}

// The gaps are denormal, so flushing would make them zero.
TEST_P(SmallCase, HoldsForDenormalGapsWhileTheCallerFlushes) {
  s.f *= 1e-155;
  const Truth tiny(s);
  u = tiny.rounded;
  tasks *= 1e-155;
  GapBounds bounds;
  {
    const FlushDenormals flush;
    bounds = bound(tasks);
  }
  EXPECT_EQ(tiny.misses(tasks, bounds.lower, bounds.upper), 0);
  EXPECT_EQ((bounds.upper < 0).sum().item<int64_t>(), 6);
}

}  // namespace
}  // namespace residua
