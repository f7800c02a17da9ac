#include "jobs/ranking/second_reference.hpp"

#include <format>
#include <numbers>

#include "solvers/discretization/transfer.hpp"
#include "solvers/reference/spectral_solver.hpp"

namespace residua {
namespace {

/// The Fourier series through periodic values, as an expression in x. Shape: [points].
std::string series_through(const Tensor& values, double length) {
  const int64_t n = values.size(0);
  const Tensor spectrum = at::view_as_real(at::fft_rfft(values)) / n;
  const auto parts = spectrum.accessor<const double, 2>();
  const double negligible = 1e-14 * spectrum.abs().max().item<double>();
  std::string text = "0";
  for (int64_t j = 0; j < parts.size(0); ++j) {
    if (std::hypot(parts[j][0], parts[j][1]) <= negligible) continue;
    const double conjugates = j == 0 || 2 * j == n ? 1 : 2;
    text += std::format(" + ({1})*cos({0}*x) - ({2})*sin({0}*x)",
                        2 * std::numbers::pi * static_cast<double>(j) / length,
                        conjugates * parts[j][0], conjugates * parts[j][1]);
  }
  return text;
}

Value problem_file_of(const Value& attributes, const CaseInputs& inputs) {
  const double length = attributes.at("length").number();
  const Tensor& initial = inputs.at("initial");
  const auto input = [&](const char* name) { return inputs.at(name).item<double>(); };
  Value file;
  file.set("domain.t", Value::Array{0, attributes.at("duration")});
  file.set("domain.x", Value::Array{0, length});
  file.set("domain.periodic", Value::Array(1, "x"));
  if (attributes.at("physics") == "burgers") {
    file["fields"] = Value::Array(1, "u");
    file.set("equations.pde", std::format("u_t + u*u_x - {}*u_xx", input("viscosity")));
    file.set("initial.u", series_through(initial, length));
    return file;
  }
  file["fields"] = Value::array_of(std::vector<std::string>{"u", "v"});
  file.set("equations.speed", "u_t - v");
  file.set("equations.force",
           std::format("v_t - {}^2*u_xx + {}*sin(u)", input("wave_speed"), input("mu")));
  file.set("initial.u", series_through(initial.select(1, 0), length));
  file.set("initial.v", series_through(initial.select(1, 1), length));
  return file;
}

}  // namespace

bool has_second_reference(const Value& attributes) {
  return attributes.at("physics") == "burgers" || attributes.at("physics") == "sine_gordon";
}

Tensor second_reference(const Value& attributes, const CaseInputs& inputs, int64_t task_points) {
  Value file = problem_file_of(attributes, inputs);
  file.set("reference.grid", Value::Array{2, 4 * task_points});
  file.set("reference.repeat_ends", false);
  const ConvergedSolution found =
      SpectralSolver::fourier(read_problem(Settings(file)))
          .solve({.size = 2 * task_points, .tolerance = 1e-8}, ignore_progress);
  // As the references are, by truncating its series.
  return resample(at::stack(found.solution.fields).select(1, -1).contiguous(), task_points).t();
}

}  // namespace residua
