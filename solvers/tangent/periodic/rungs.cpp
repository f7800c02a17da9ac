#include "solvers/tangent/periodic/rungs.hpp"

#include <algorithm>
#include <cmath>

namespace residua {
namespace {

/// 1, 2, 3, 4, 6, 8, 12...
int64_t half_octaves(int index) {
  if (index == 0) return 1;
  return index % 2 == 1 ? int64_t{2} << index / 2 : int64_t{3} << (index / 2 - 1);
}

constexpr int sixteen_points = 7;
constexpr int64_t fewest_first_steps = 4;
constexpr int64_t most_rung_points = 1 << 21;
constexpr int64_t most_rung_steps = 1 << 17;
constexpr double usual_work_limit = 1 << 28;

}  // namespace

Rungs::Rungs(const PeriodicModel& model)
    : octave_(model.task().lines.size() > 1 ? 2 : 1),
      dealiases_(model.form().needs_dealiasing()),
      intervals_(model.time().judges_all_frames ? model.time().intervals() : 1),
      most_work_(std::max(usual_work_limit, 16384.0 * model.task().size())) {
  // A form without stages is solved exactly in one step.
  const int64_t fewest = model.form().stages().empty() ? 1 : fewest_first_steps;
  while (steps(first_pace_) < std::max(fewest, model.least_steps())) ++first_pace_;
  if (model.task().lines.empty()) {
    points_ = {{1}};
    return;
  }
  // The grids have about the proportions of the models'.
  const std::vector<int64_t> given = model.model_points();
  const auto shortest = static_cast<double>(std::ranges::min(given));
  const int64_t most = std::max(most_rung_points, 8 * model.task().size());
  for (int index = sixteen_points - (given.size() > 2 ? 1 : 0);; index += 2 / octave_) {
    std::vector<int64_t> points = given;
    for (int64_t& n : points) n = half_octaves(index + std::lround(2 * std::log2(n / shortest)));
    if (c10::multiply_integers(points) > most && grids() >= 2) break;
    if (std::ranges::equal(points, model.least_points(), std::greater_equal())) {
      points_.push_back(std::move(points));
    }
  }
}

Band Rungs::band(int grid) const {
  Band band = points_[grid];
  for (int64_t& top : band) top = (top - 1) / (dealiases_ ? 3 : 2);
  return band;
}

int64_t Rungs::steps(int pace) const {
  return intervals_ * (octave_ == 1 ? int64_t{1} << pace : half_octaves(pace));
}

double Rungs::work(const Rung& rung) const {
  return 1.0 * steps(rung.pace) * c10::multiply_integers(points_[rung.grid]);
}

bool Rungs::affords(const Rung& rung) const {
  if (rung.grid >= grids()) return false;
  // Every case gets the two solves that an estimate of its error takes.
  if (rung.pace <= first_pace_ + 1) return true;
  return steps(rung.pace) <= most_rung_steps && work(rung) <= most_work_;
}

}  // namespace residua
