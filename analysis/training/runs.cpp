#include "analysis/training/runs.hpp"

#include <algorithm>

#include "core/bootstrap.hpp"
#include "io/result_file.hpp"

namespace residua {
namespace {

/// An observation of a training study has one file.
const std::string& role_of(const Observation& observation) {
  return observation.files.begin()->first;
}

ObservedRun read_run(const Observation& observation) {
  ObservedRun run{.observation = &observation};
  if (!TaskStatus{.state = observation.state}.is_finished()) return run;
  const bool is_run = role_of(observation) != "wins";
  const Hdf5Reader file =
      open_result(observation.files.begin()->second, is_run ? "training" : "pointwise");
  const std::vector<std::string> shares = {"points_won", "slices_won"};
  for (const std::string& name : is_run ? training_figures : shares) {
    if (file.has_dataset(name)) run.figures[name] = file.read(name).item<double>();
  }
  const Value settings = stored_settings(file);
  if (const Value* fork = settings.find("train.fork")) run.figures["fork"] = fork->number();
  const Value attributes = file.attributes();
  if (const Value* error = attributes.find("reference_error")) {
    run.figures["reference_error"] = error->number();
  }
  if (const Value* verdict = attributes.find("verdict")) run.verdict = describe(*verdict);
  if (is_run && attributes.find("device") && attributes.find("threads")) {
    const std::string device = describe(attributes.at("device"));
    run.hardware =
        device.substr(0, device.find(':')) + ", threads " + describe(attributes.at("threads"));
  }

  const auto read_series = [&](const std::string& name, const std::string& dataset) {
    if (file.has_dataset(dataset)) run.history[name] = read_back(file.read(dataset));
  };
  for (const std::string name :
       {"step", "window", "rel_l2", "denominator_max_over_min", "denominator_p95_over_p05"}) {
    read_series(name, "history/" + name);
  }
  read_series("audit_resolution", "gates/audit_resolution");
  read_series("seconds", "timing/history_seconds");
  return run;
}

}  // namespace

double ObservedRun::figure(const std::string& name) const {
  return state() == TaskState::done && figures.contains(name) ? figures.at(name) : undefined;
}

std::vector<double> ObservedRun::series(const std::string& name) const {
  if (state() != TaskState::done || !history.contains(name)) return {};
  return history.at(name);
}

TrainingRuns::TrainingRuns(const StudyResults& study) {
  for (const auto& [axis, value] : study.observations.at(0).cell.as<Value::Table>()) {
    if (axis != "seed") axes_.push_back(axis);
  }
  for (const Observation& observation : study.observations) {
    if (role_of(observation) != "run") {
      const std::string arm = describe(observation.coordinate("beside"));
      by_arm_[{role_of(observation), arm}] = companions_.size();
      companions_.push_back(read_run(observation));
      continue;
    }
    Point cell;
    for (const std::string& axis : axes_) {
      cell.push_back(describe(observation.coordinate(axis)));
      auto& known = values_[axis];
      if (std::ranges::find(known, cell.back()) == known.end()) known.push_back(cell.back());
    }
    by_cell_[cell].push_back(runs_.size());
    runs_.push_back(read_run(observation));
  }
}

std::vector<const ObservedRun*> TrainingRuns::companions(const std::string& role) const {
  std::vector<const ObservedRun*> found;
  for (const ObservedRun& run : companions_) {
    if (role_of(*run.observation) == role) found.push_back(&run);
  }
  return found;
}

bool TrainingRuns::has_beside(const ObservedRun& arm, const std::string& role) const {
  return by_arm_.contains({role, arm.observation->files.at("run").stem()});
}

const ObservedRun& TrainingRuns::beside(const ObservedRun& arm, const std::string& role) const {
  return companions_[by_arm_.at({role, arm.observation->files.at("run").stem()})];
}

std::vector<Point> TrainingRuns::points(const std::vector<std::string>& axes) const {
  std::vector<Point> product(1);
  for (const std::string& axis : axes) {
    std::vector<Point> longer;
    for (const Point& point : product) {
      for (const std::string& value : values_.at(axis)) longer.emplace_back(point).push_back(value);
    }
    product = std::move(longer);
  }
  return product;
}

std::vector<const ObservedRun*> TrainingRuns::at(const std::vector<std::string>& first_axes,
                                                 const Point& first,
                                                 const std::vector<std::string>& second_axes,
                                                 const Point& second) const {
  std::map<std::string, std::string> chosen;
  for (std::size_t i = 0; i < first.size(); ++i) chosen[first_axes.at(i)] = first[i];
  for (std::size_t i = 0; i < second.size(); ++i) chosen[second_axes.at(i)] = second[i];
  Point cell;
  for (const std::string& axis : axes_) {
    cell.push_back(chosen.contains(axis) ? chosen.at(axis) : values_.at(axis).front());
  }
  std::vector<const ObservedRun*> runs;
  for (const std::size_t index : by_cell_.at(cell)) runs.push_back(&runs_[index]);
  return runs;
}

}  // namespace residua
