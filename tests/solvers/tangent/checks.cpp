#include "tests/solvers/tangent/checks.hpp"

#include <cmath>

#include "io/hdf5_reader.hpp"

namespace residua::checks {

std::unique_ptr<PhysicsFamily> make_family(const Value& attributes, at::IntArrayRef prediction) {
  const Settings settings(attributes);
  return physics_kind(settings).make(settings, prediction);
}

Tensor scalar(double value) { return at::scalar_tensor(value, at::kDouble); }

double magnitude(const Tensor& tensor) { return tensor.norm().item<double>(); }

double taylor_order(const Physics& physics, const Tensor& w, double e) {
  const Tensor delta = physics.correction(w);
  const Tensor defect = physics.defect(w);
  const auto remainder = [&](double size) {
    return magnitude(physics.defect(w + size * delta) - (1 - size) * defect);
  };
  return std::log10(remainder(e) / remainder(e / 10));
}

double proxy_order(const Physics& physics, const Tensor& u, const Tensor& direction, double e) {
  const auto error = [&](double size) {
    const Tensor w = u + size * direction;
    return magnitude(physics.task(w + physics.correction(w)) - physics.task(u));
  };
  return std::log10(error(e) / error(e / 10));
}

void expect_test_library(const std::string& name) {
  const Hdf5Reader library("tests/data/" + name + ".h5");
  const Hdf5Reader expected("tests/data/" + name + ".expected.h5");
  std::vector<Tensor> models;
  for (const std::string& model : library.members("candidates")) {
    models.push_back(library.read("candidates/" + model));
  }
  const Tensor predictions = at::stack(models, 1);  // [C, N, prediction]
  const auto family = make_family(library.attributes(), predictions.sizes().slice(2));
  for (int64_t c = 0; c < predictions.size(0); ++c) {
    CaseInputs inputs;
    for (const InputLayout& input : family->inputs()) {
      inputs[input.name] = library.read("inputs/" + input.name)[c];
    }
    const auto physics = family->pose(inputs);
    std::vector<Tensor> states;
    std::vector<Tensor> energies;
    for (const Tensor& prediction : predictions[c].unbind()) {
      states.push_back(physics->lift(prediction));
      energies.push_back(scalar(physics->energy(physics->defect(states.back()))));
    }
    const Tensor w = at::stack(states).mean(0);
    const Tensor proxy = physics->task(w + physics->correction(w));
    EXPECT_LT(relative_error(family->solve(inputs, 1)[-1], expected.read("truth")[c]), 1e-8);
    EXPECT_LT(relative_error(proxy, expected.read("mean/proxy")[c]), 1e-8);
    EXPECT_LT(relative_error(at::stack(energies), expected.read("raw_residual_energy")[c]), 1e-8);
  }
}

std::string solve_failure(const std::function<void()>& action) {
  try {
    action();
  } catch (const SolveFailure& failure) {
    return failure.what();
  }
  return "no failure";
}

}  // namespace residua::checks
