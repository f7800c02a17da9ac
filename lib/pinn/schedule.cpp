#include "pinn/schedule.hpp"

#include <algorithm>
#include <cmath>
#include <format>
#include <numeric>

#include "equation/observations.hpp"
#include "equation/place.hpp"
#include "equation/program.hpp"
#include "equation/scope.hpp"
#include "equation/steps.hpp"

namespace residua {
namespace {

double window_length(const Problem& problem, int64_t count) {
  return (problem.axes.front().max - problem.axes.front().min) / count;
}

/// The field or time derivative that an initial family gives, and is named after.
Derivative given_by(const Family& family, const Problem& problem) {
  for (const Derivative& derivative : family.residual.derivatives()) {
    const int order = total_order(derivative.orders);
    const std::string suffix = order == 0 ? "" : "_" + std::string(order, 't');
    if (order == derivative.orders[0] &&
        family.name == std::format("initial_{}{}", problem.fields[derivative.field], suffix)) {
      return derivative;
    }
  }
  throw std::logic_error(family.name + " gives no initial state");
}

/// Keeps the observations within an interval of time.
void keep_within(const Axis& time, double rounding, Family& data) {
  const Tensor t = data.observed_at.select(1, 0);
  const Tensor rows = ((t >= time.min - rounding) & (t <= time.max + rounding)).nonzero().flatten();
  if (rows.numel() == 0) {
    data.residual = 0;
    data.observed_at = data.observed_at.narrow(0, 0, 1);
    data.observed = at::zeros({1}, at::kDouble);
    return;
  }
  data.observed_at = data.observed_at.index_select(0, rows);
  data.observed = data.observed.index_select(0, rows);
}

/// Nothing would hold a learned parameter in a window without observations.
void require_observed_windows(const Problem& problem, const Windows& windows,
                              const Settings& train) {
  if (problem.learned.empty() || problem.families.back().role != Role::data) return;
  const auto observes = [](const Family& family) {
    return family.role == Role::data && !family.residual.is_constant();
  };
  for (int64_t window = 0; window < windows.trained; ++window) {
    if (std::ranges::any_of(windows.restricted(problem, window).families, observes)) continue;
    throw train.error("windows",
                      std::format("window {} has no observation from which to learn `{}`",
                                  window + 1, problem.learned.front().name),
                      "use fewer windows, or end the domain at the last observation");
  }
}

void require_marching(const Problem& problem, const Settings& train) {
  const auto refuse = [&](const std::string& cause, const std::string& remedy) {
    throw train.error("windows", cause, remedy);
  };
  if (!problem.has_time()) refuse("the problem has no time", "set windows = 1");
  for (const Family& family : problem.families) {
    if (family.role == Role::boundary && std::ranges::count(family.sides, 0, &Side::axis) > 0) {
      refuse("`" + family.name + "` holds at t_min or t_max, so it cannot be handed on in time",
             "state it in [initial], or set windows = 1");
    }
  }
  if (std::ranges::count(problem.families, Role::initial, &Family::role) == 0) {
    refuse("the problem has no initial state to hand on", "write [initial], or set windows = 1");
  }
}

void require_finite_constants(const Problem& problem, const Curriculum& curriculum,
                              const Settings& table) {
  std::vector<Expression> residuals;
  residuals.reserve(problem.families.size());
  for (const Family& family : problem.families) residuals.push_back(family.residual);
  Parameters parameters = problem.parameters;
  for (const double value : curriculum.values) {
    parameters[curriculum.parameter] = value;
    try {
      [[maybe_unused]] const Program compiled(residuals, parameters);
    } catch (const std::domain_error& failure) {
      throw table.error(
          "values", std::format("with {} = {}, {}", curriculum.parameter, value, failure.what()),
          "give a value at which the equations make sense");
    }
  }
}

}  // namespace

double Windows::start(const Problem& problem, int64_t window) const {
  return problem.axes.front().min + window * window_length(problem, count);
}

Problem Windows::restricted(const Problem& problem, int64_t window) const {
  if (count == 1) return problem;
  Problem part = problem;
  Axis& time = part.axes.front();
  time.min = start(problem, window);
  time.max = start(problem, window + 1) + overlap * window_length(problem, count);
  for (Family& family : part.families) {
    if (family.role == Role::initial) {
      if (window > 0) family.residual = Expression::of(given_by(family, problem));
    } else if (family.residual.names_coordinates()) {
      // A forcing need not exist beyond the end of the domain.
      time.max = std::min(time.max, problem.axes.front().max);
    }
  }
  if (!problem.transforms.empty()) time.max = std::min(time.max, problem.axes.front().max);
  keep_observations_within(part, problem);
  return part;
}

void keep_observations_within(Problem& part, const Problem& whole) {
  for (Family& family : part.families) {
    if (family.where && Place(part, family).is_empty()) {
      family.residual = 0;  // It holds at other times.
      family.where.reset();
    }
    if (family.role != Role::data) continue;
    keep_within(part.axes.front(), observation_rounding * window_length(whole, 1), family);
  }
}

Network Windows::shifted(const Network& first, const Problem& problem, int64_t window) const {
  InputAxis time = first.axes().front();
  time.centre += window * window_length(problem, count);
  return first.with_axis(0, time);
}

Tensor Windows::of_times(const Problem& problem, const Tensor& times) const {
  // A time that is a window's start but for rounding, even to float32, belongs to that window.
  const Tensor position = (times - problem.axes.front().min) / window_length(problem, count);
  return (position + 1e-6 * count).floor().clamp(0, count).to(at::kLong);
}

int64_t Schedule::first_step(int64_t window, int64_t steps) const {
  return steps / windows.trained * window + steps % windows.trained * window / windows.trained;
}

Stage Schedule::stage_at(double position, int64_t steps) const {
  Stage stage;
  while (stage.window + 1 < windows.trained && first_step(stage.window + 1, steps) <= position) {
    ++stage.window;
  }
  const int64_t first = first_step(stage.window, steps);
  const double length = static_cast<double>(first_step(stage.window + 1, steps) - first);
  const double total = std::accumulate(curriculum.steps.begin(), curriculum.steps.end(), 0.0);
  for (double before = 0; stage.level + 1 < std::ssize(curriculum.steps); ++stage.level) {
    before += static_cast<double>(curriculum.steps[stage.level]);
    if (position - first < std::floor(length * before / total)) break;
  }
  return stage;
}

double Schedule::within_last_stage(int64_t window, double share, int64_t steps) const {
  const std::vector<int64_t>& levels = curriculum.steps;
  const double last =
      levels.empty() ? 1 : levels.back() / std::accumulate(levels.begin(), levels.end(), 0.0);
  const int64_t end = first_step(window + 1, steps);
  return end - (1 - share) * last * (end - first_step(window, steps));
}

Problem Schedule::problem_of(const Problem& problem, Stage stage) const {
  Problem part = windows.restricted(problem, stage.window);
  if (!curriculum.values.empty()) {
    part.parameters[curriculum.parameter] = curriculum.values[stage.level];
  }
  return part;
}

Windows read_windows(const Problem& problem, const Settings& root) {
  const Settings train = root.table("train");
  const Settings table = root.table("windows");
  const int64_t count = train.integer("windows", 1, {.min = 1, .max = 1000});
  const Windows windows{.count = count,
                        .trained = table.integer("trained", count, {.min = 1}),
                        .overlap = table.number("overlap", 0.05, {.min = 0, .max = 1}),
                        .restarts_schedule = table.flag("restart_schedule", true),
                        .scores_end = table.flag("score_end", true)};
  if (windows.trained > count) {
    throw table.error("trained", std::format("`train.windows` is only {}", count),
                      "train fewer windows, or cut time into more");
  }
  if (count > 1) {
    require_marching(problem, train);
    require_observed_windows(problem, windows, train);
    return windows;
  }
  root.leave_out("windows");
  return {};
}

Curriculum read_curriculum(const Problem& problem, const Settings& root) {
  const Settings train = root.table("train");
  const Value* written = train.raw("curriculum");
  if (!written || *written == Value(false)) {
    train.leave_out("curriculum");
    return {};
  }
  const Settings table = train.table("curriculum");
  const Value* values = table.raw("values");
  Curriculum curriculum{.parameter = table.text("parameter", ""),
                        .steps = table.integers("steps", {}, {.min = 1, .max = 1e12})};
  table.refuse_unread();

  if (!problem.parameters.contains(curriculum.parameter)) {
    std::vector<std::string> known;
    known.reserve(problem.parameters.size());
    for (const auto& [name, value] : problem.parameters) known.push_back(name);
    throw table.error(
        "parameter", "`" + curriculum.parameter + "` is no parameter with a value of its own",
        known.empty() ? "declare it in [parameters]" : suggest(curriculum.parameter, known));
  }
  if (learned_in(Expression::parameter(curriculum.parameter), problem.learned)) {
    throw table.error("parameter", "`" + curriculum.parameter + "` is learned",
                      "give it a value, or remove the curriculum");
  }
  if (!values || !values->is<Value::Array>() || values->as<Value::Array>().empty()) {
    throw table.error("values", "this must list the parameter's values",
                      std::format("write values = [100, 400, \"{}\"]", curriculum.parameter));
  }
  if (std::ranges::count(parameters_of_steps(read_problem_as_written(root)), curriculum.parameter) >
      0) {
    throw table.error("parameter", "it moves the steps of floor, mod or atan2",
                      "write those steps in the coordinates, with `where`");
  }
  Scope scope(root, names_of(problem.axes));
  for (const Value& value : values->as<Value::Array>()) {
    curriculum.values.push_back(scope.constant(table, "values", value));
  }
  if (curriculum.steps.size() != curriculum.values.size()) {
    throw table.error("steps",
                      std::format("it has {} entries for {} values", curriculum.steps.size(),
                                  curriculum.values.size()),
                      "give the number of steps for each value");
  }
  const double own = problem.parameters.at(curriculum.parameter);
  if (std::abs(curriculum.values.back() - own) > 1e-12 * std::abs(own)) {
    throw table.error(
        "values",
        std::format("it ends at {}, but the problem that is scored has {} = {}",
                    curriculum.values.back(), curriculum.parameter, own),
        std::format("end it with \"{0}\", and set `parameters.{0}`", curriculum.parameter));
  }
  require_finite_constants(problem, curriculum, table);
  return curriculum;
}

}  // namespace residua
