#include "jobs/ranking/truth_file.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "rank/scores.hpp"

namespace residua {

TruthFile::TruthFile(const Path& path, const LibraryFile& library)
    : file_(path),
      prediction_shape_(library.prediction_shape().vec()),
      has_time_(library.has_time()) {
  read_layout(library);
  read_coarse_layout();
  read_cases(library.all_cases().count);
}

void TruthFile::read_layout(const LibraryFile& library) {
  const int64_t cases = library.all_cases().count;
  const at::IntArrayRef model_frame = library.prediction_shape().slice(has_time_ ? 1 : 0);
  const std::vector<int64_t> task = library.family().frame_shape();
  const auto per_case = [&](at::IntArrayRef entry) {
    std::vector<int64_t> shape = entry.vec();
    shape.insert(shape.begin(), cases);
    return describe(shape);
  };
  std::string wanted = per_case(prediction_shape_) + ", like a candidate";
  if (has_time_) wanted += ", or " + per_case(model_frame) + " for final frames";
  if (model_frame != task) wanted += ", or " + per_case(task) + " on the task grid";
  if (!file_.has_dataset("truth")) {
    throw file_.error("truth", "is missing",
                      "store the true solutions in it, with shape " + wanted);
  }

  AxisNames axes = library.prediction_axes();
  axes.insert(axes.begin(), "case");
  const std::vector<int64_t> stored = file_.shape("truth");
  has_frames_ = has_time_ && stored.size() == axes.size();
  if (!has_frames_) std::erase(axes, "time");
  const auto misfit = [&](const std::string& found) {
    return file_.error("truth", std::format("shape is {}, but the library needs {}", found, wanted),
                       "store the true solutions of the library's own cases, grid and frames");
  };
  if (stored.size() != axes.size()) throw misfit(describe(stored));
  const at::IntArrayRef shape = array_.emplace(file_, "truth", axes).shape();

  // Models that give the final frame alone leave the number of true frames open.
  const bool predicts_one_frame = !has_time_ || prediction_shape_.front() == 1;
  const at::IntArrayRef frame = shape.slice(has_frames_ ? 2 : 1);
  is_on_task_grid_ = frame == task;
  is_whole_ = predicts_one_frame || (has_frames_ && shape[1] == prediction_shape_.front());
  const bool frames_fit = !has_frames_ || shape[1] == 1 ||
                          (is_whole_ && shape[1] > 1 &&
                           shape[1] <= LibraryLimits::case_values / c10::multiply_integers(task));
  if (shape[0] < 1 || shape[0] > cases || !frames_fit ||
      (!is_on_task_grid_ && frame != model_frame)) {
    throw misfit(array_->describe_stored());
  }
  if (library.compares_trajectories() && !is_whole_) {
    throw file_.error("truth", "holds final frames, but the library compares whole trajectories",
                      "store every frame, with shape " + per_case(prediction_shape_));
  }
}

void TruthFile::read_coarse_layout() {
  const std::string name = "truth_coarse";
  if (!file_.has_dataset(name)) return;
  const std::vector<int64_t> stored = file_.shape(name);
  if (stored.size() == array_->axes().size() &&
      coarse_.emplace(file_, name, array_->axes()).shape() == array_->shape()) {
    return;
  }
  throw file_.error(
      name,
      std::format("shape is {}, but /truth has {}", describe(stored), array_->describe_stored()),
      "store the coarser solutions of the same cases on the same grid, or remove this dataset");
}

void TruthFile::read_cases(int64_t library_cases) {
  const int64_t count = array_->shape().front();
  rows_.assign(library_cases, -1);
  if (!file_.has_dataset("cases")) {
    std::iota(rows_.begin(), rows_.begin() + count, 0);
    assumes_leading_cases_ = count < library_cases;
    return;
  }
  const std::string remedy =
      std::format("give each row of /truth its own case, from 0 to {}", library_cases - 1);
  if (const std::vector<int64_t> shape = file_.shape("cases"); shape != std::vector{count}) {
    throw file_.error(
        "cases", std::format("shape is {}, but /truth needs [{}]", describe(shape), count), remedy);
  }
  const Tensor cases = file_.read("cases");
  for (int64_t row = 0; row < count; ++row) {
    const auto index = cases[row].item<double>();
    const bool is_case = index >= 0 && index < library_cases && index == std::floor(index);
    if (!is_case || rows_[std::lround(index)] >= 0) {
      throw file_.error("cases",
                        std::format("entry {} is {}, which is {}", row, index,
                                    is_case ? "listed twice" : "no case of the library"),
                        remedy);
    }
    rows_[std::lround(index)] = row;
  }
}

std::vector<int64_t> TruthFile::cases() const {
  std::vector<int64_t> known;
  for (int64_t index = 0; index < std::ssize(rows_); ++index) {
    if (rows_[index] >= 0) known.push_back(index);
  }
  return known;
}

Tensor TruthFile::read(int64_t index) const {
  if (rows_.at(index) < 0) return {};
  const Tensor row = array_->read(file_, rows_[index]);
  return row.isfinite().all().item<bool>() ? row : Tensor();
}

KnownSolution TruthFile::interpret(const Physics& physics, const Tensor& row) const {
  // Where the frames are not the models', the last one stands in for all of them.
  const bool has_models_frames = !has_frames_ || row.size(0) == prediction_shape_.front();
  const Tensor frames = has_models_frames ? row : row[-1];
  Tensor state;
  if (!is_on_task_grid_) {
    state = physics.lift(frames.expand(prediction_shape_).contiguous());
  } else {
    std::vector<int64_t> shape = physics.frame_weights().sizes().vec();
    if (has_time_) shape.insert(shape.begin(), std::max<int64_t>(prediction_shape_.front(), 2));
    state = frames.expand(shape);
  }
  return {.task = physics.task(state), .state = is_whole_ ? state : Tensor()};
}

Tensor TruthFile::coarse_losses(const LibraryFile& library) const {
  const Tensor losses =
      at::full({std::ssize(rows_), std::ssize(library.candidate_names())}, NAN, at::kDouble);
  for (const int64_t index : cases()) {
    const LibraryCase each = library.read(index);
    if (!each.has_finite_inputs || each.usable.empty() || !read(index).defined()) continue;
    const std::unique_ptr<Physics> physics = library.family().pose(each.inputs);
    const Tensor known = interpret(*physics, coarse_.value().read(file_, rows_[index])).task;
    const Tensor tasks = tasks_of(*physics, lifted_states(*physics, each, each.usable));
    losses[index].index_put_({at::tensor(each.usable, at::kLong)},
                             squared_distances(known, tasks, physics->weights()));
  }
  return losses.nan_to_num(NAN, NAN, NAN);
}

}  // namespace residua
