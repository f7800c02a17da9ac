// bench_ranking [PHYSICS...]: prints the CPU time that one case of each physics takes to rank, on
// one thread and without files. Candidates are the case's solution with errors of a few per cent.

#include <algorithm>
#include <ctime>
#include <iostream>
#include <numbers>
#include <numeric>

#include "core/device.hpp"
#include "core/random.hpp"
#include "rank/baselines.hpp"
#include "rank/scores.hpp"
#include "rank/shared_response.hpp"
#include "solvers/petsc/runtime.hpp"
#include "solvers/tangent/family.hpp"

namespace residua {
namespace {

constexpr double pi = std::numbers::pi;

struct TimedCase {
  std::string size;
  Value attributes;
  std::vector<int64_t> prediction;
  CaseInputs inputs;

  std::string physics() const { return attributes.at("physics").as<std::string>(); }
};

Tensor scalar(double value) { return at::scalar_tensor(value, at::kDouble); }

/// Four periodic modes, of unit root mean square. Shape: [n].
Tensor waves(RandomStream& random, int64_t n) {
  const Tensor j = at::arange(1, 5, at::kDouble).unsqueeze(1);
  const Tensor angles = 2 * pi * (j * at::arange(n, at::kDouble) / n + random.uniform({4, 1}));
  const Tensor field = (angles.sin() * random.normal({4, 1}) / j).sum(0);
  return field / field.square().mean().sqrt();
}

/// Shape: [n, n].
Tensor waves_2d(RandomStream& random, int64_t n) {
  const Tensor along_x = waves(random, n);
  return at::outer(along_x, waves(random, n));
}

std::vector<TimedCase> timed_cases() {
  RandomStream random(0);
  const auto gas = [](const Tensor& ripple, int64_t velocities) {
    std::vector<Tensor> fields = {1 + 0.1 * ripple, 1 + 0.15 * ripple};
    fields.resize(2 + velocities, 0.1 * ripple.flip(0));
    return CaseInputs{
        {"initial", at::stack(fields, -1)}, {"eta", scalar(1e-3)}, {"zeta", scalar(1e-3)}};
  };
  return {
      {"128x128 unknowns",
       Value::Table{{"physics", "reaction_diffusion"}},
       {130, 130},
       {{"diffusion", (0.5 * waves_2d(random, 130)).exp()},
        {"forcing", 60 * waves_2d(random, 130)},
        {"lambda", scalar(1)},
        {"gamma", scalar(5)}}},
      {"421x421 nodes",
       Value::Table{{"physics", "darcy"}, {"face_average", "harmonic"}},
       {421, 421},
       {{"diffusion", 3 + 9 * (waves_2d(random, 421) > 0.2).to(at::kDouble)},
        {"forcing", at::ones({421, 421}, at::kDouble)}}},
      {"384, 17 frames",
       Value::Table{{"physics", "burgers"},
                    {"length", 1},
                    {"duration", 0.5},
                    {"substeps", 32},
                    {"task_points", 384}},
       {17, 128},
       {{"initial", 0.5 * waves(random, 128)}, {"viscosity", scalar(0.02)}}},
      {"96, 21 frames",
       Value::Table{{"physics", "sine_gordon"},
                    {"length", 2 * pi},
                    {"duration", 2},
                    {"substeps", 10},
                    {"task_points", 96}},
       {21, 48, 2},
       {{"initial", at::stack({waves(random, 48), 0.5 * waves(random, 48)}, -1)},
        {"wave_speed", scalar(1)},
        {"mu", scalar(1)}}},
      {"64x64, 11 frames",
       Value::Table{{"physics", "two_field"}, {"length_x", 2}, {"length_y", 2}, {"duration", 0.5}},
       {11, 64, 64, 2},
       {{"initial", 0.3 * at::stack({waves_2d(random, 64), waves_2d(random, 64)}, -1)},
        {"diffusion_u", scalar(1e-3)},
        {"diffusion_v", scalar(5e-3)},
        {"k", scalar(5e-3)}}},
      {"128, 21 frames",
       Value::Table{{"physics", "compressible"},
                    {"length_x", 1},
                    {"duration", 0.5},
                    {"boundary", "periodic"}},
       {21, 128, 3},
       gas(waves(random, 128), 1)},
      {"32x32, 6 frames",
       Value::Table{{"physics", "compressible"},
                    {"length_x", 1},
                    {"length_y", 1},
                    {"duration", 0.25},
                    {"boundary", "periodic"}},
       {6, 32, 32, 4},
       gas(waves_2d(random, 32), 2)}};
}

/// The median CPU time of three to nine runs, as many as fit in about half a second.
double milliseconds(const std::function<void()>& work) {
  std::vector<double> times;
  const auto spent = [&] { return std::accumulate(times.begin(), times.end(), 0.0); };
  while (times.size() < 3 || (times.size() < 9 && spent() < 500)) {
    const std::clock_t start = std::clock();
    work();
    times.push_back(1e3 * static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC);
  }
  std::ranges::sort(times);
  return times[times.size() / 2];
}

Tensor lifted(const Physics& physics, const std::vector<Tensor>& predictions, int64_t count) {
  std::vector<Tensor> states(count);
  for (int64_t i = 0; i < count; ++i) states[i] = physics.lift(predictions[i]);
  return at::stack(states);
}

void print_row(const std::array<std::string, 8>& cells) {
  std::cout << std::format("{:<20}{:<18}", cells[0], cells[1]);
  for (const std::string& cell : std::span(cells).subspan(2))
    std::cout << std::format("{:>11}", cell);
  std::cout << '\n' << std::flush;
}

void time_case(const TimedCase& timed) {
  const Settings attributes(timed.attributes);
  const auto family = physics_kind(attributes).make(attributes, timed.prediction);
  const Tensor u = family->truncate(family->solve(timed.inputs, 1));
  RandomStream random(1);
  std::vector<Tensor> predictions(16);
  for (Tensor& prediction : predictions) {
    const double gain = 1.02 + 0.02 * random.normal();
    prediction = u * (gain + 0.03 * random.normal() * u / u.abs().max());
  }

  const auto physics = family->pose(timed.inputs);
  const Tensor sixteen = lifted(*physics, predictions, 16);
  const double shared = milliseconds([&] { shared_response(*physics, sixteen, anchors[0]); });
  const double separate = milliseconds([&] {
    for (const Tensor& state : sixteen.unbind()) physics->correction(state);
  });
  const double direct = milliseconds([&] { family->solve(timed.inputs, 1); });

  const auto rank_eight = [&](bool certifies) {
    const auto posed = family->pose(timed.inputs);
    const Tensor states = lifted(*posed, predictions, 8);
    raw_residual(*posed, states);
    const Tensor proxy = shared_response(*posed, states, anchors[0]).proxy;
    if (certifies) posed->certifier()->bound(proxy, tasks_of(*posed, states), 0);
  };
  const auto text = [](double number) { return std::format("{:.1f}", number); };
  print_row({timed.physics(), timed.size, text(shared), text(separate), text(separate / shared),
             text(direct), text(milliseconds([&] { rank_eight(false); })),
             family->certifiable() ? text(milliseconds([&] { rank_eight(true); })) : "-"});
}

void time_cases(const std::vector<std::string>& wanted) {
  prepare_process(1);
  std::vector<TimedCase> cases = timed_cases();
  std::vector<std::string> known;
  for (const TimedCase& each : cases) {
    if (known.empty() || known.back() != each.physics()) known.push_back(each.physics());
  }
  for (const std::string& name : wanted) {
    if (std::ranges::count(known, name) > 0) continue;
    throw InputError({.cause = "`" + name + "` is not a physics", .remedy = suggest(name, known)});
  }

  const Runtime runtime;
  std::cout << "Ranking one case: median CPU ms on one thread, float64\n\n";
  print_row({"physics", "grid", "shared", "16 solves", "ratio", "direct", "rank 8", "certify 8"});
  for (const TimedCase& each : cases) {
    if (wanted.empty() || std::ranges::count(wanted, each.physics()) > 0) time_case(each);
  }
  std::cout << "\nshared     anchor, one solve and scores, for 16 candidates\n"
               "16 solves  one correction per candidate; the ratio is to `shared`\n"
               "direct     solving the case on the same grid, with no candidates\n"
               "rank 8     set-up, raw residuals and `shared`, for 8 candidates\n"
               "certify 8  the same with the certificate\n";
}

}  // namespace
}  // namespace residua

int main(int argc, char** argv) {
  try {
    residua::time_cases({argv + 1, argv + argc});
    return 0;
  } catch (const std::exception& error) {
    std::cerr << "error: " << error.what() << '\n';
    return 1;
  }
}
