#include <cmath>
#include <numbers>

#include "equation/program.hpp"
#include "io/toml.hpp"
#include "solvers/discretization/grid.hpp"
#include "solvers/discretization/transfer.hpp"
#include "tests/solvers/tangent/checks.hpp"
#include "tests/support/devices.hpp"
#include "tests/support/simulated_device.hpp"

namespace residua::periodic_test {
namespace {

using namespace checks;

constexpr double pi = std::numbers::pi;

Proxies first_proxies(const PhysicsFamily& family, const std::vector<CaseInputs>& cases,
                      double wanted, at::Device device = at::kCPU) {
  ProxyRequest request;
  for (int64_t c = 0; c < std::ssize(cases); ++c) {
    request.cases.push_back(c);
    request.wanted.push_back(wanted);
  }
  request.anchors = at::zeros(family.task_shape(), at::kDouble).unsqueeze(0);
  request.anchors = at::cat(std::vector(cases.size(), request.anchors));
  return family.proxy_solver(cases, {.device = device})->improve(request);
}

/// A problem file with [exact], which no solver reads.
struct Solvable {
  const char* name;
  std::string text;
  std::vector<int64_t> points;
  CaseInputs inputs{};

  Problem problem() const { return read_problem(Settings(parse_toml(text, name))); }

  std::unique_ptr<PhysicsFamily> family(const std::string& task = "final") const {
    std::vector<int64_t> shape = points;
    shape.insert(shape.begin(), 3);
    shape.push_back(std::ssize(problem().fields));
    return make_family(Value::Table{{"physics", "equation"}, {"problem", text}, {"task", task}},
                       shape);
  }

  /// Shape: [3 frames, points, fields].
  Tensor exact() const {
    const Problem posed = problem();
    BoxGrid grid = grid_over(space_axes(posed), points);
    grid.lines.insert(grid.lines.begin(), {posed.axes[0].min, posed.axes[0].max, 3});
    const Program fields(posed.exact, posed.parameters);
    return at::stack(fields(grid.points(), {}), -1).view(grid.shape(std::ssize(posed.fields)));
  }
};

constexpr const char* on_a_square = R"(
domain = { t = [0.5, 1.5], x = [0, "2*pi"], y = ["-pi/2", "pi/2"], periodic = ["x", "y"] }
)";

const Solvable stream_function{"stream function",
                               std::string(R"toml(
fields = ["psi", "w"]
define.P = "sin(x + t)*cos(2*y) + cos(2*x)*t"
define.W = "-P_xx - P_yy"
define.f = "W_t + P_y*W_x - P_x*W_y - 0.1*(W_xx + W_yy)"
equations.stream = "psi_xx + psi_yy + w"
equations.vorticity = "w_t + psi_y*w_x - psi_x*w_y - 0.1*(w_xx + w_yy) - f"
initial.w = "W"
exact = { psi = "P", w = "W" })toml") +
                                   on_a_square,
                               {14, 12}};

const Solvable pressure{"pressure",
                        std::string(R"toml(
fields = ["u", "v", "p"]
define.U = "0.7 + 2*cos(x - 0.7*t)*sin(2*y + 0.8*t)*exp(-0.5*t)"
define.V = "-0.4 - sin(x - 0.7*t)*cos(2*y + 0.8*t)*exp(-0.5*t)"
define.P = "-(cos(2*x - 1.4*t) + cos(4*y + 1.6*t)/4)*exp(-t)"
equations.mom_u = "u_t + u*u_x + v*u_y + p_x - 0.1*(u_xx + u_yy)"
equations.mom_v = "v_t + u*v_x + v*v_y + p_y - 0.1*(v_xx + v_yy)"
equations.div = "u_x + v_y"
initial = { u = "U", v = "V" }
exact = { u = "U", v = "V", p = "P" })toml") +
                            on_a_square,
                        {12, 10}};

const Solvable nonlinear_source{"nonlinear source",
                                R"toml(
fields = ["u", "phi"]
domain = { t = [0, 1], x = [0, "2*pi"], periodic = ["x"] }
define.U = "t*cos(x) + sin(x)"
define.Phi = "((t^2 - 1)*cos(2*x) + 2*t*sin(2*x))/8"
equations.charge = "phi_xx + u^2 - (1 + t^2)/2"
equations.drift = "u_t + diff(u*phi_x, x) - 0.2*u_xx - (U_t + diff(U*Phi_x, x) - 0.2*U_xx)"
initial.u = "U"
exact = { u = "U", phi = "Phi" })toml",
                                {16}};

const std::vector<Solvable> solvable = {
    stream_function,
    pressure,
    nonlinear_source,
    {"Cole-Hopf",
     R"toml(
fields = ["u"]
domain = { t = [0, 1], x = [0, "2*pi"], periodic = ["x"] }
define.nu = 0.3
define.U = "2*nu*exp(-nu*t)*sin(x)/(1.1 + exp(-nu*t)*cos(x))"
equations.pde = "u_t - (nu*u_xx - diff(u^2/2, x))"
initial.u = "U"
exact.u = "U")toml",
     {9},
     {{"nu", scalar(0.3)}}},
    {"soliton",
     R"toml(
fields = ["u"]
domain = { t = [0, 1], x = [-30, 30], periodic = ["x"] }
equations.pde = "u_t + 6*u*u_x + u_xxx"
initial.u = "0.5/cosh(x/2)^2"
exact.u = "0.5/cosh((x - t)/2)^2")toml",
     {50}},
    {"breather",
     R"toml(
fields = ["u"]
domain = { t = [0, 3], x = [-35, 35], periodic = ["x"] }
define.U = "4*atan(0.8*sin(0.6*t)/(0.6*cosh(0.8*x)))"
equations.pde = "u_tt - u_xx + sin(u)"
initial = { u = "U", u_t = "U_t" }
exact.u = "U")toml",
     {64}},
    {"logistic",
     R"toml(
fields = ["n"]
domain.t = [0, 6]
equations.growth = "n_t - n*(1 - n)"
initial.n = 0.1
exact.n = "1/(1 + 9*exp(-t))")toml",
     {}},
    {"two constraints",
     std::string(R"toml(
fields = ["c", "a", "b"]
define.C = "sin(x - t)*cos(2*y)"
equations.first = "a_xx + a_yy + b"
equations.second = "b - b_xx - 2*c"
equations.pde = "c_t + a_x*c - (C_t + C_x*C/5)"
initial.c = "C"
exact = { c = "C", a = "C/5", b = "C" })toml") +
         on_a_square,
     {8, 8}},
    {"three axes",
     R"toml(
fields = ["u"]
domain = { t = [0, 0.5], x = [0, "2*pi"], y = [0, "pi"], z = [0, "2*pi"], periodic = ["x", "y", "z"] }
define.U = "sin(x + 2*y - t)*cos(z)"
equations.pde = "u_t + u*u_z - 0.1*u_yy - (U_t + U*U_z - 0.1*U_yy)"
initial.u = "U"
exact.u = "U")toml",
     {8, 8, 8}},
};

TEST(PeriodicProxies, ErrorFieldsCoverTheErrorAgainstExactSolutions) {
  for (const Solvable& each : solvable) {
    for (const auto& [task, share] : {std::pair("final", 1e-3), {"trajectory", 1e-6}}) {
      SCOPED_TRACE(std::format("{}, {}", each.name, task));
      const auto family = each.family(task);
      const Tensor weights = family->proxy_solver({each.inputs}, {})->weights()[0];
      const auto norm = [&](const Tensor& field) {
        return (field.square() * weights).sum().sqrt().item<double>();
      };
      const Tensor exact = task == std::string("final") ? each.exact()[-1] : each.exact();
      const double wanted = share * norm(exact);
      const Proxies found = first_proxies(*family, {each.inputs}, wanted);
      ASSERT_EQ(found.status[0].failure, "");
      const double estimate = norm(found.errors[0][0]) + found.status[0].undirected_error;
      EXPECT_LT(norm(found.values[0] - exact), 2 * estimate);
      EXPECT_LT(estimate, 3 * wanted);
    }
  }
}

TEST(PeriodicProxies, ConstraintsHaveExactTangentsAndFreeMeans) {
  for (const Solvable& each : {stream_function, pressure, nonlinear_source}) {
    SCOPED_TRACE(each.name);
    const auto family = each.family();
    const Tensor exact = each.exact();
    EXPECT_LT(relative_error(family->solve({}, 2), exact), 1e-5);

    const auto physics = family->pose({});
    const Tensor noisy = exact + 0.01 * RandomStream(1).normal(exact.sizes());
    EXPECT_NEAR(taylor_order(*physics, physics->lift(noisy), 1e-2), 2, 0.05);
    const Tensor shifted = exact.clone();
    shifted.select(-1, each.name == stream_function.name ? 0 : -1).add_(100);
    EXPECT_LT(relative_error(physics->task(shifted), exact[-1]), 1e-12);
    const Tensor task = family->proxy_solver({{}}, {})->tasks(shifted.unsqueeze(0).unsqueeze(0));
    EXPECT_LT(relative_error(task[0][0], exact[-1]), 1e-12);
  }
}

TEST(PeriodicProxies, RefuseAConstraintThatLeavesItsFieldUndetermined) {
  Solvable nonlinear = stream_function;
  nonlinear.text.replace(nonlinear.text.find("psi_xx + psi_yy"), 6, "psi_xx^3");
  EXPECT_THAT([&] { nonlinear.family()->proxy_solver({{}}, {}); },
              testing::ThrowsMessage<InputError>(testing::HasSubstr("not linear")));
}

std::unique_ptr<PhysicsFamily> problem_family(const std::string& text, at::IntArrayRef shape) {
  return make_family(Value::Table{{"physics", "equation"}, {"problem", text}}, shape);
}

TEST(PeriodicProxies, FindTheHarmonicsOfOneShortWave) {
  // Two grids that hold the same harmonics agree, whatever lies beyond both.
  const auto family = problem_family(R"(fields = ["u"]
domain = { t = [0, 1], x = [0, "2*pi"], periodic = ["x"] }
equations.pde = "u_t + u^3")",
                                     {1, 256});
  for (const int wave : {2, 3, 4, 5, 7, 10}) {
    const Tensor u = (at::arange(256, at::kDouble) * (2 * pi * wave / 256)).sin();
    const Proxies found = first_proxies(*family, {{{"initial", u}}}, 1e-3);
    EXPECT_LT(relative_error(found.values[0], u / (1 + 2 * u * u).sqrt()), 2e-3) << wave;
  }
}

TEST(PeriodicProxies, GrowingModesStayReal) {
  // The linear term alone would multiply rounding errors by exp(100).
  const auto family = problem_family(R"toml(fields = ["u"]
domain = { t = [0, 100], x = [0, 1], y = [0, 1], periodic = ["x", "y"] }
equations.pde = "u_t - 0.001*(u_xx + u_yy) - u + u^3"
initial.u = "1 + 0.2*sin(2*pi*x + 1)*cos(2*pi*y)")toml",
                                     {1, 8, 8});
  const Proxies found = first_proxies(*family, {{}}, 1e-4);
  EXPECT_LT(relative_error(found.values[0], at::ones({8, 8}, at::kDouble)), 1e-4);
  EXPECT_LE(found.status[0].steps, 512);
}

TEST(PeriodicProxies, TheFirstGridDampsWhatGrows) {
  // The waves up to the tenth grow, and the data hold only the first.
  const std::string flame = R"toml(fields = ["u"]
domain = { t = [0, 30], x = [0, 64], periodic = ["x"] }
equations.pde = "u_t + u*u_x + u_xx + u_xxxx"
initial.u = "cos(pi*x/32)")toml";
  const auto family = problem_family(flame, {1, 128});
  const Proxies found = first_proxies(*family, {{}}, 1e-2);
  EXPECT_LT(relative_error(found.values[0], family->solve({}, 2)[-1]), 1e-2);
  EXPECT_LE(found.status[0].steps, 256);
}

TEST(PeriodicProxies, CasesMayMoveTheDomain) {
  const auto family = problem_family(R"toml(fields = ["u"]
parameters.L = 1
domain = { t = [0, "L"], x = [0, "L"], periodic = ["x"] }
equations.pde = "u_t - 0.01*u_xx"
initial.u = "sin(2*pi*x/L)")toml",
                                     {1, 8});
  const std::vector<double> lengths = {1, 2, 1};
  const Proxies found =
      first_proxies(*family, {{{"L", scalar(1)}}, {{"L", scalar(2)}}, {{"L", scalar(1)}}}, 1e-8);
  const Tensor wave = (at::arange(8, at::kDouble) * (pi / 4)).sin();
  for (int64_t c = 0; c < 3; ++c) {
    EXPECT_LT(relative_error(found.values[c], wave * std::exp(-0.04 * pi * pi / lengths[c])), 1e-9);
  }
}

TEST(PeriodicProxies, StiffCasesGoToImplicitSteps) {
  const auto family = problem_family(R"toml(fields = ["u"]
parameters.k = 1
domain.t = [0, 1]
equations.pde = "u_t + k*(u^3 - cos(t)^3) + sin(t)"
initial.u = 1)toml",
                                     {1});
  const Proxies found = first_proxies(*family, {{{"k", scalar(1)}}, {{"k", scalar(5e3)}}}, 1e-4);
  for (int64_t c = 0; c < 2; ++c) {
    ASSERT_EQ(found.status[c].failure, "");
    EXPECT_NEAR(found.values[c].item<double>(), std::cos(1), 2e-4);
  }
}

/// Cases of a built-in physics, which need various grids and steps.
struct Batch {
  std::unique_ptr<PhysicsFamily> family;
  std::vector<CaseInputs> cases{};
};

Batch batch_of(const std::string& physics, std::vector<int64_t> frame) {
  std::vector<int64_t> prediction = frame;
  prediction.insert(prediction.begin(), 1);
  Value attributes = Value::Table{{"physics", physics}, {"duration", 0.3}};
  for (const char* key : {"length", "length_x", "length_y"}) attributes[key] = 2;
  Batch batch{make_family(attributes, prediction)};
  RandomStream random(3);
  for (int c = 0; c < 7; ++c) {
    Tensor initial = random.normal({7, physics == "burgers" ? 1 : frame[1] == 2 ? 2 : 7});
    initial = resample(resample(initial, frame.size() > 1 ? frame[1] : 1).t(), frame[0]).t();
    CaseInputs& inputs = batch.cases.emplace_back();
    inputs["initial"] = initial.reshape(frame) * (0.3 + 0.3 * c);
    if (physics == "sine_gordon") {
      inputs["wave_speed"] = scalar(1 + random.uniform());
      inputs["mu"] = scalar(30 * random.uniform());
    } else {
      inputs["viscosity"] = scalar(0.01 + 0.02 * random.uniform());
    }
  }
  return batch;
}

std::vector<Batch> batches() {
  std::vector<Batch> all;
  all.push_back(batch_of("burgers", {32}));
  all.push_back(batch_of("sine_gordon", {64, 2}));
  all.push_back(batch_of("navier_stokes", {24, 16}));
  return all;
}

TEST(PeriodicProxies, ACaseDoesNotDependOnItsBatch) {
  for (auto& [family, cases] : batches()) {
    for (const auto& [c, wanted] : {std::pair(0, 1e-6), {3, 1e-3}, {6, 1e-2}}) {
      const Proxies together = first_proxies(*family, cases, wanted);
      const Proxies alone = first_proxies(*family, {cases[c]}, wanted);
      EXPECT_TRUE(alone.values[0].equal(together.values[c])) << family->description()[0];
      EXPECT_TRUE(alone.errors[0].equal(together.errors[c])) << family->description()[0];
    }
  }
}

TEST(PeriodicProxies, ACaseThatBlowsUpHarmsNoOther) {
  auto [family, cases] = batch_of("burgers", {32});
  const Proxies before = first_proxies(*family, cases, 1e-3);
  cases[2]["initial"] = cases[2]["initial"] * 1e12;
  const Proxies after = first_proxies(*family, cases, 1e-3);
  EXPECT_THAT(after.status[2].failure, testing::HasSubstr("blew up"));
  EXPECT_TRUE(after.values.slice(0, 3).equal(before.values.slice(0, 3)));
}

TEST(PeriodicProxies, AFrontThatNoGridResolvesIsSmoothed) {
  const auto family = make_family(
      Value::Table{{"physics", "burgers"}, {"length", 2 * pi}, {"duration", 3}}, {1, 31});
  const Tensor x = at::arange(31, at::kDouble) * (2 * pi / 31);
  // By characteristics, u = sin(s) where s + 3 sin(s) = x, with a shock that stands at pi.
  const Tensor centred = x - 2 * pi * (x > pi).to(at::kDouble);
  Tensor s = centred / 4;
  for (int k = 0; k < 20; ++k) s = s - (s + 3 * s.sin() - centred) / (1 + 3 * s.cos());
  const Proxies found =
      first_proxies(*family, {{{"initial", x.sin()}, {"viscosity", scalar(1e-8)}}}, 2e-2);
  EXPECT_LT(relative_error(found.values[0], s.sin()), 1e-3);
}

TEST(PeriodicProxies, SineGordonAgreesWithVerletSteps) {
  const auto [family, cases] = batch_of("sine_gordon", {64, 2});
  const auto solver = family->proxy_solver(cases, {});
  const Tensor found = solver->improve({.cases = {4}, .wanted = {1e-5}}).values[0];
  const Tensor expected = family->solve(cases[4], 2);
  EXPECT_LT(relative_error(found, expected[-1]), 1e-5);
  EXPECT_LT(relative_error(solver->state(4), expected), 1e-5);
}

TEST(PeriodicProxies, OnlyRoughInputsLeaveALastingError) {
  auto [family, cases] = batch_of("burgers", {32});
  EXPECT_FALSE(first_proxies(*family, {cases[0]}, 1e-3).input_errors.defined());
  cases[0]["initial"] = cases[0]["initial"] + 0.01 * RandomStream(4).normal({32});
  const Tensor errors = first_proxies(*family, {cases[0]}, 1e-3).input_errors;
  ASSERT_TRUE(errors.defined());
  EXPECT_THAT(errors.std().item<double>(), testing::AllOf(testing::Gt(0.001), testing::Lt(0.02)));
}

TEST(PeriodicProxies, ADeviceWaitsOncePerRung) {
  const SimulatedDevice simulated;
  const auto [family, cases] = batch_of("navier_stokes", {24, 16});
  const Tensor expected = first_proxies(*family, cases, 1e-2).values;
  const Tensor found = first_proxies(*family, cases, 1e-2, simulated.device()).values;
  EXPECT_LT(relative_error(found, expected), 1e-5);
  EXPECT_THAT(simulated.take_waits(),
              testing::AllOf(testing::Each("copy to the host"), testing::SizeIs(testing::Le(12))));
}

using PeriodicOnGpu = OnGpu;

TEST_F(PeriodicOnGpu, AgreesWithTheCpu) {
  for (const auto& [family, cases] : batches()) {
    EXPECT_LT(relative_error(first_proxies(*family, cases, 1e-4, gpu).values,
                             first_proxies(*family, cases, 1e-4).values),
              1e-3);
  }
}

}  // namespace
}  // namespace residua::periodic_test
