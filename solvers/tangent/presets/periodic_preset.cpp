#include "solvers/tangent/presets/periodic_preset.hpp"

namespace residua {

PeriodicPhysics periodic_preset(const PeriodicEquations& equations, const Timeline& time,
                                const BoxGrid& models, const BoxGrid& task) {
  const auto statement = [=](const CaseInputs& inputs) {
    CaseProblem posed;
    Problem& problem = posed.problem;
    problem.fields = equations.fields;
    problem.axes = {{"t", time.start, time.start + time.duration}};
    for (const GridLine& line : models.lines) {
      problem.axes.push_back({problem.axes.size() == 1 ? "x" : "y", line.min, line.max, true});
    }
    for (const auto& [name, values] : inputs) {
      if (values.dim() == 0) problem.parameters[name] = values.item<double>();
    }
    Expression forcing;
    if (inputs.contains("forcing")) {
      forcing = Expression::coordinate(static_cast<int>(problem.axes.size()));
      posed.columns.push_back({"forcing"});
    }
    for (const Expression& residual : equations.residuals(forcing)) {
      problem.families.push_back({.name = "pde", .residual = residual});
    }
    return posed;
  };
  PeriodicLayout layout{.time = time,
                        .model_points = models.shape(),
                        .task_points = task.shape(),
                        .has_field_axis = equations.stored > 1};
  for (int field = 0; field < equations.stored; ++field) layout.stored.push_back({field});
  return {statement, statement({}).problem, std::move(layout)};
}

}  // namespace residua
