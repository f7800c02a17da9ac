#include "analysis/training_runs.hpp"

#include <algorithm>

#include "analysis/bootstrap.hpp"
#include "io/result_file.hpp"

namespace residua {
namespace {

ObservedRun read_run(const Observation& observation) {
  ObservedRun run{.observation = &observation};
  if (!TaskStatus{.state = observation.state}.is_finished()) return run;
  const Hdf5Reader file = open_result(observation.files.at("run"), "training");
  for (const std::string& name : training_figures) {
    if (file.has_dataset(name)) run.figures[name] = file.read(name).item<double>();
  }
  return run;
}

}  // namespace

double ObservedRun::figure(const std::string& name) const {
  return state() == TaskState::done && figures.contains(name) ? figures.at(name) : undefined;
}

TrainingRuns::TrainingRuns(const StudyResults& study) {
  for (const auto& [axis, value] : study.observations.at(0).cell.as<Value::Table>()) {
    if (axis != "seed") axes_.push_back(axis);
  }
  for (const Observation& observation : study.observations) {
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
