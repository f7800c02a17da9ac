#include <cmath>
#include <format>
#include <numbers>

#include "core/random.hpp"
#include "equation/bounds.hpp"
#include "equation/interfaces.hpp"
#include "equation/printer.hpp"
#include "equation/probe.hpp"
#include "equation/regions.hpp"
#include "equation/scope.hpp"
#include "io/csv.hpp"
#include "tests/lib/equation/problems.hpp"
#include "tests/support/testing.hpp"

namespace residua::tables_test {
namespace {

Tensor even(int64_t count, double from = 0, double to = 1) {
  return at::linspace(from, to, count, at::kDouble);
}

class Tables : public testing::Test {
 protected:
  /// Writes k.csv, of a function on (x, y), or on x alone.
  void write(const Tensor& points, const Tensor& values) const {
    std::vector<std::string> header{"x", "y"};
    header.resize(points.size(1));
    header.emplace_back("k");
    write_csv(folder_.path() / "k.csv", header, at::cat({points, values.unsqueeze(1)}, 1));
  }

  Value settings(const std::string& interpolation, const std::string& changes = "") const {
    const std::string file = folder_.path() / "mine.toml";
    Value root = parse_toml(std::format(R"(fields = ["u"]
        domain = {{ x = [0, 1], y = [0, 1] }}
        tables.k = {{ file = "k.csv", interpolation = "{}" }}
        equations.pde = "diff(k*u_x, x) + u_yy")",
                                        interpolation),
                            file);
    root.merge(parse_toml(changes, file));
    return root;
  }

  Problem problem(const std::string& interpolation, const std::string& changes = "") const {
    return read_problem(Settings(settings(interpolation, changes)));
  }

  std::string refusal(const std::string& interpolation, const std::string& changes = "") const {
    return input_error([&] { problem(interpolation, changes); });
  }

  Expression table(const std::string& interpolation, const std::string& changes = "") const {
    return Scope(Settings(settings(interpolation, changes)), {"x", "y"}).meaning("k").value();
  }

  double error(const Expression& found, const Tensor& expected) const {
    return relative_error(values_at(found, {}, points_), expected);
  }

  ScratchFolder folder_;
  Tensor points_ = RandomStream(1).uniform({200, 2});
  Tensor x_ = points_.select(1, 0);
  Tensor y_ = points_.select(1, 1);
};

TEST_F(Tables, CubicOnesReproduceCubicsOnUnevenGrids) {
  const Tensor nodes = grid_points({even(9).square(), even(4)});
  const auto f = [](const Tensor& x, const Tensor& y) { return x.pow(3) * y - y.pow(3) + x; };
  write(nodes.flip(0), f(nodes.select(1, 0), nodes.select(1, 1)).flip(0));
  const Expression k = table("cubic");
  EXPECT_LT(error(k, f(x_, y_)), 1e-13);
  EXPECT_LT(error(k.along({2, 1}), 6 * x_), 1e-10);
  EXPECT_TRUE(are_same(k.along({4, 0}), 0));
  EXPECT_EQ(written(k.along(0), problem("cubic")), "k_x");
}

TEST_F(Tables, APeriodicAxisWrapsAround) {
  const Tensor nodes = even(33).slice(0, 0, -1);
  write(nodes.unsqueeze(1), (2 * std::numbers::pi * nodes).sin());
  EXPECT_LT(error(table("cubic", "domain.periodic = 'x'"), (2 * std::numbers::pi * x_).sin()),
            1e-5);
  EXPECT_THAT(refusal("cubic"), HasSubstr("does not cover the domain"));
}

TEST_F(Tables, ScatteredOnesReproducePlanesAndMeetTheirData) {
  write(points_, 9 + x_ - 2 * y_);
  const Tensor others = grid_points({even(11), even(11)});
  for (const char* kind : {"linear", "cubic"}) {
    EXPECT_LT(relative_error(values_at(table(kind), {}, others),
                             9 + others.select(1, 0) - 2 * others.select(1, 1)),
              1e-9);
  }
  const Tensor curved = (3 * x_).sin() * y_;
  write(points_, curved);
  EXPECT_LT(error(table("linear"), curved), 1e-12);
  EXPECT_LT(error(table("cubic"), curved), 1e-4);
  EXPECT_THAT(refusal("nearest"), HasSubstr("fill no grid"));
  EXPECT_THAT(refusal("linear", "domain.y = [0, 1.3]"), HasSubstr("does not cover the domain"));
}

TEST_F(Tables, BoundsHoldAndTighten) {
  const Tensor nodes = grid_points({even(12), even(7)});
  for (const auto& [kind, places] :
       {std::pair("linear", nodes), {"cubic", nodes}, {"linear", points_}}) {
    write(places, RandomStream(2).normal({places.size(0)}));
    for (const Expression& k : {table(kind), table(kind).along(1)}) {
      for (const double width : {0.3, 1e-9}) {
        const Tensor from = points_ * 0.69 + 0.003;
        const auto [lower, upper] = bounds_over(k, {}, from, from + width);
        const Tensor within = values_at(k, {}, from + width * points_.flip(0));
        EXPECT_TRUE(((lower - 1e-9 <= within) & (within <= upper + 1e-9)).all().item<bool>())
            << kind;
        EXPECT_LT((upper - lower).max().item<double>(), 1e5 * width) << kind;
      }
    }
  }
}

TEST_F(Tables, KinksAndPixelsBecomeInterfaces) {
  const Tensor nodes = even(11);
  write(nodes.unsqueeze(1), 1 + (nodes - 0.3).abs());
  const Problem kinked = problem("linear");
  EXPECT_EQ(find_regions(kinked, false).map.count(), 2);
  EXPECT_LT(error(kinked.families[0].residual.partial({0, {2, 0}}), 1 + (x_ - 0.3).abs()), 1e-14);

  const Tensor pixels = grid_points({even(10, 0.05, 0.95), even(10, 0.05, 0.95)});
  write(pixels, 1 + ((pixels - 0.5).abs() < 0.2).all(1).to(at::kDouble));
  EXPECT_EQ(find_regions(problem("nearest"), false).map.count(), 2);

  write(grid_points({even(40), even(40)}), 1 + RandomStream(3).uniform({1600}));
  EXPECT_THAT(refusal("nearest"), HasSubstr("inside `diff`, k jumps along x"));
  EXPECT_EQ(refusal("nearest", "equations.pde = 'u_xx + u_yy + k'"), "no error");
  EXPECT_THAT(refusal("linear", "equations.pde = 'u_xx + u_yy + k_xx'"), HasSubstr("k_x jumps"));
  EXPECT_THAT(refusal("linear", "transform.u = 'k + x*net'"), HasSubstr("not smooth enough"));
}

TEST_F(Tables, DataAreNeededOnlyWhereTheyAreUsed) {
  write(even(5, 0, 0.5).unsqueeze(1), even(5));
  EXPECT_THAT(refusal("linear"), AllOf(HasSubstr("`tables.k`"), HasSubstr("x from 0 to 0.5")));
  EXPECT_EQ(refusal("linear", "equations.pde = 'u_xx + where(x < 0.5, k, 1)'"), "no error");
  EXPECT_THAT(refusal("linear", "equations.pde = 'u_xx + where(k < 0.5, 2, 1)'"),
              HasSubstr("cover"));
  EXPECT_THAT(refusal("linear", "tables.k.column = 'q'"), HasSubstr("no column is named `q`"));
  EXPECT_THAT(refusal("linear", "tables.k.sha256 = 'abc'"), HasSubstr("has the checksum"));
  EXPECT_THAT(refusal("linear", "tables.k.file = 'gone.csv'"), HasSubstr("there is no file"));
}

TEST_F(Tables, AFileAsASpreadsheetSavesItIsTheSameTable) {
  const auto contents = [&](const std::string& text, const std::string& changes = "") {
    folder_.write("k.csv", text);
    const Settings root(settings("linear", changes));
    read_problem(root);
    return root.resolved().at("tables.k.contents");
  };
  const Value clean = contents("x,k\n0,1.5\n0.5,2\n1,4\n");
  EXPECT_EQ(contents("\uFEFFRod 3\r\nk (W/m/K);X (m)\r\n4;1\r\n\r\n1,5;0\r\n2;0,5\r\n"), clean);
  EXPECT_EQ(contents("x\tconductivity [W]\n0\t1.5\n0.5\t2\n1\t4\n"), clean);
  EXPECT_EQ(contents("depth,k\n0,1.5\n0.5,2\n1,4\n", "tables.k.axes.x = 'depth'"), clean);
  EXPECT_NE(contents("x,k\n0,1.5\n0.5,2\n1,5\n"), clean);
}

int regions_with(const std::string& coefficient) {
  return find_regions(whole_problem(std::format(R"(fields = ["u"]
      domain = {{ x = [-1, 1], y = [-1, 1] }}
      define.k = "{}"
      equations.pde = "diff(k*u_x, x) + diff(k*u_y, y) ")",
                                                coefficient)),
                      false)
      .map.count();
}

TEST(Steps, FloorAndModCutTheDomainWhereTheyJump) {
  EXPECT_EQ(regions_with("9 + floor(2*x)"), 4);
  EXPECT_EQ(regions_with("1 + mod(floor(2*x) + floor(2*y), 2)"), 16);
  EXPECT_EQ(regions_with("where(mod(x, 0.5) < 0.1, 5, 1)"), 8);
  EXPECT_THAT(input_error([] { regions_with("1 + mod(1000*x, 1)"); }), HasSubstr("512 steps"));
  EXPECT_THAT(input_error([] { regions_with("1 + floor(u)"); }), HasSubstr("values of a field"));
}

TEST(Steps, TheCutOfAnAngleDividesOnlyWhatJumpsThere) {
  EXPECT_EQ(regions_with("2 + sin(3*atan2(y, x))"), 1);
  EXPECT_EQ(regions_with("4 + atan2(y, x + 2)"), 1);
  EXPECT_EQ(regions_with("4 + atan2(y, x)"), 2);
  EXPECT_EQ(regions_with("where(atan2(y, x) > 1, 2, 1)"), 2);
}

TEST(Steps, BranchesKeepTheValuesAndTheSlopes) {
  const Tensor points = RandomStream(4).uniform({500, 2});
  const Tensor t = points.select(1, 0);
  const Tensor x = points.select(1, 1).mul_(6);
  const Tensor angle = at::atan2(t - 0.5, x - 3);
  const std::pair<std::string, Tensor> cases[] = {
      {"floor(x - 2.5)", (x - 2.5).floor()},
      {"mod(t - x, 0.7)", (t - x).remainder(0.7)},
      {"mod(x, -2)", x.remainder(-2)},
      {"mod(floor(x) + floor(3*t), 3)", (x.floor() + (3 * t).floor()).remainder(3)},
      {"floor(min(x, 2))", x.clamp_max(2).floor()},
      {"atan2(t - 0.5, x - 3)", angle},
      {"floor(atan2(t - 0.5, x - 3)*4/pi)", (angle * 4 / std::numbers::pi).floor()},
      {"diff(atan2(t, x), x)", -t / (t.square() + x.square())}};
  for (const auto& [text, expected] : cases) {
    const Problem problem =
        heat_problem(std::format("equations.pde = 'u_t + {0}'\nscore.s = 'u + {0}'", text));
    for (const Expression& found : {problem.families[0].residual, problem.scores[0].expression}) {
      EXPECT_LT(relative_error(values_at(found, {}, points), expected), 1e-13) << text;
    }
  }
}

TEST(Steps, TheirNamesStayFreeForParameters) {
  const Problem problem = heat_problem(
      "parameters = { floor = 2.5, mod = 2, atan2 = 1 }\nequations.pde = 'u_t + mod(floor, mod) + "
      "atan2'");
  const Tensor found =
      values_at(problem.families[0].residual, problem.parameters, at::zeros({1, 2}, at::kDouble));
  EXPECT_EQ(found.item<double>(), 1.5);
}

TEST(Pinnacle, AllItsCasesParse) {
  int count = 0;
  for (const Path& file : std::filesystem::directory_iterator("tests/bench/accuracy/pinnacle")) {
    if (file.extension() != ".toml") continue;
    Value settings = read_settings_file(file, "desk");
    settings.erase("reference");  // Its solvers read that.
    const Settings root(settings);
    EXPECT_EQ(input_error([&] {
                read_problem(root);
                root.refuse_unread();
              }),
              "no error");
    ++count;
  }
  EXPECT_EQ(count, 22);
}

}  // namespace
}  // namespace residua::tables_test
