#include "jobs/ranking/true_solutions.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "rank/scores.hpp"

namespace residua {
namespace {

bool has_entry(const ArrayFile& file, const std::string& name) {
  return file.arrays.contains(name) || file.others.contains(name);
}

/// The shapes that true solutions may have.
std::string wanted_shapes(const Library& library) {
  const at::IntArrayRef model_frame = library.prediction_shape().slice(library.has_time() ? 1 : 0);
  const std::vector<int64_t> task = library.family().frame_shape();
  const auto per_case = [&](at::IntArrayRef entry) {
    std::vector<int64_t> shape = entry.vec();
    shape.insert(shape.begin(), library.all_cases().count);
    return describe(shape);
  };
  std::string wanted = per_case(library.prediction_shape()) + ", like a candidate";
  if (library.has_time()) wanted += ", or " + per_case(model_frame) + " for final frames";
  if (model_frame != task) wanted += ", or " + per_case(task) + " on the task grid";
  return wanted;
}

StoredArray choose_truth(ArrayFile file, const std::string& name, const Library& library) {
  if (!name.empty()) return file.choose(name);
  if (has_entry(file, "truth")) return file.choose("truth");
  file.arrays.erase("cases");
  file.arrays.erase("truth_coarse");
  if (file.arrays.size() == 1) return file.choose("");
  throw InputError({.file = file.path,
                    .cause = "has no array `truth`" +
                             (file.arrays.empty() ? "" : ", but " + describe_names(file.names())),
                    .remedy = std::format(
                        "name the true solutions as in {}:NAME, or store them as `truth`, with "
                        "shape {}",
                        file.path.string(), wanted_shapes(library))});
}

ArrayFile as_arrays(const Tensor& solutions) {
  const auto open = [values = solutions.detach().cpu()] {
    return stored_tensor(values, {}, "`truth`");
  };
  return {.arrays = {{"truth", open}}};
}

}  // namespace

TrueSolutions::TrueSolutions(const Tensor& solutions, const Library& library)
    : TrueSolutions(as_arrays(solutions), "", {}, library) {}

TrueSolutions::TrueSolutions(const ArrayFile& file, const std::string& name, AxisNames stored_axes,
                             const Library& library)
    : prediction_shape_(library.prediction_shape().vec()),
      has_time_(library.has_time()),
      stored_axes_(std::move(stored_axes)),
      axes_(library.prediction_axes()) {
  axes_.insert(axes_.begin(), "case");
  if (axes_.back() == "field" && prediction_shape_.back() == 1) axes_.pop_back();
  // Solutions that residua wrote for this library have its units already.
  if (Value(file.attributes)["kind"] != Value("truth")) {
    units_ = read_truth_units(Settings(library.settings()));
  }
  read_layout(choose_truth(file, name, library), library);
  read_coarse_layout(file);
  read_cases(file, library.all_cases().count);
}

InputError TrueSolutions::error(std::string cause, std::string remedy) const {
  return array_->stored().error(std::move(cause), std::move(remedy));
}

std::optional<ArrangedArray> TrueSolutions::arranged(const StoredArray& stored) const {
  try {
    return ArrangedArray(stored, {.order = stored_axes_}, axes_, {});
  } catch (const InputError&) {
    return std::nullopt;
  }
}

void TrueSolutions::read_layout(const StoredArray& stored, const Library& library) {
  const auto misfit = [&] {
    const AxisNames& said = stored_axes_.empty() ? stored.labels : stored_axes_;
    const bool has_labels = std::ranges::count(said, "") < std::ssize(said);
    return stored.error(
        std::format("shape is {}{}, but the library needs {}", describe(stored.shape),
                    has_labels ? " as " + describe_axes(said) : "", wanted_shapes(library)),
        std::format("store the true solutions of the library's own cases, grid and frames; for "
                    "another order than {}, add --truth-axes AXES",
                    join(axes_, ",")));
  };
  array_ = arranged(stored);
  if (!array_) throw misfit();
  row_shape_.assign(array_->shape().begin() + 1, array_->shape().end());
  row_shape_.resize(prediction_shape_.size(), 1);

  // Models that give the final frame alone leave the number of true frames open.
  const bool predicts_one_frame = !has_time_ || prediction_shape_.front() == 1;
  const std::vector<int64_t> task = library.family().frame_shape();
  const int64_t frames = has_time_ ? row_shape_.front() : 1;
  const at::IntArrayRef frame = at::IntArrayRef(row_shape_).slice(has_time_ ? 1 : 0);
  is_on_task_grid_ = frame == task;
  is_whole_ = predicts_one_frame || frames == prediction_shape_.front();
  const bool frames_fit = frames == 1 || (is_whole_ && frames <= LibraryLimits::case_values /
                                                                     c10::multiply_integers(task));
  const at::IntArrayRef models = library.prediction_shape().slice(has_time_ ? 1 : 0);
  const bool may_be_swapped =
      stored_axes_.empty() && frames > 1 && !models.empty() && frames == models.front();
  if (!is_on_task_grid_ && !may_be_swapped &&
      is_other_resolution(frame, models, library.space_axes()) &&
      coarser_of(frame, models) == models) {
    to_models_grid_.emplace(library.settings(), frame, models);
  }
  const bool frame_fits = is_on_task_grid_ || frame == models || to_models_grid_;
  if (array_->shape().front() > library.all_cases().count || !frames_fit || !frame_fits) {
    throw misfit();
  }
  if (library.compares_trajectories() && !is_whole_) {
    throw error("holds final frames, but the library compares whole trajectories",
                "store every frame, with shape " + describe(prediction_shape_) + " for each case");
  }
}

void TrueSolutions::read_coarse_layout(const ArrayFile& file) {
  if (!has_entry(file, "truth_coarse")) return;
  const StoredArray stored = file.choose("truth_coarse");
  coarse_ = arranged(stored);
  if (coarse_ && coarse_->shape() == array_->shape()) return;
  throw stored.error(
      std::format("shape is {}, but the true solutions have {}", describe(stored.shape),
                  describe(array_->stored().shape)),
      "store the coarser solutions of the same cases on the same grid, or remove this array");
}

void TrueSolutions::read_cases(const ArrayFile& file, int64_t library_cases) {
  const int64_t count = array_->shape().front();
  rows_.assign(library_cases, -1);
  if (!has_entry(file, "cases")) {
    std::iota(rows_.begin(), rows_.begin() + count, 0);
    assumes_leading_cases_ = count < library_cases;
    return;
  }
  const StoredArray stored = file.choose("cases");
  const std::string remedy =
      std::format("give each true solution its own case, from 0 to {}", library_cases - 1);
  const bool is_vector = stored.shape.empty() || std::ranges::max(stored.shape) == count;
  if (!is_vector || c10::multiply_integers(stored.shape) != count) {
    throw stored.error(
        std::format("shape is {}, but the true solutions need [{}]", describe(stored.shape), count),
        remedy);
  }
  const auto axis = std::ranges::max_element(stored.shape) - stored.shape.begin();
  for (int64_t row = 0; row < count; ++row) {
    const auto index = stored.read_slice(axis, row).item<double>();
    const bool is_case = index >= 0 && index < library_cases && index == std::floor(index);
    if (!is_case || rows_[std::lround(index)] >= 0) {
      throw stored.error(std::format("entry {} is {}, which is {}", row, index,
                                     is_case ? "listed twice" : "no case of the library"),
                         remedy);
    }
    rows_[std::lround(index)] = row;
  }
}

Tensor TrueSolutions::row_of(const ArrangedArray& array, int64_t index) const {
  const Tensor row =
      units_.to_physical(array.read(rows_[index]).to(at::kDouble)).reshape(row_shape_).contiguous();
  return to_models_grid_ ? (*to_models_grid_)(row) : row;
}

std::vector<int64_t> TrueSolutions::cases() const {
  std::vector<int64_t> known;
  for (int64_t index = 0; index < std::ssize(rows_); ++index) {
    if (rows_[index] >= 0) known.push_back(index);
  }
  return known;
}

Tensor TrueSolutions::read(int64_t index) const {
  if (rows_.at(index) < 0) return {};
  const Tensor row = row_of(*array_, index);
  return row.isfinite().all().item<bool>() ? row : Tensor();
}

KnownSolution TrueSolutions::interpret(const Physics& physics, const Tensor& row) const {
  // Where the frames are not the models', the last one stands in for all of them.
  const bool has_models_frames = !has_time_ || row.size(0) == prediction_shape_.front();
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

Tensor TrueSolutions::coarse_losses(const Library& library) const {
  const Tensor losses =
      at::full({std::ssize(rows_), std::ssize(library.candidate_names())}, NAN, at::kDouble);
  for (const int64_t index : cases()) {
    const LibraryCase each = library.read(index);
    if (!each.has_finite_inputs || each.usable.empty() || !read(index).defined()) continue;
    const std::unique_ptr<Physics> physics = library.family().pose(each.inputs);
    const Tensor known = interpret(*physics, row_of(coarse_.value(), index)).task;
    const Tensor tasks = tasks_of(*physics, lifted_states(*physics, each, each.usable));
    losses[index].index_put_({at::tensor(each.usable, at::kLong)},
                             squared_distances(known, tasks, physics->weights()));
  }
  return losses.nan_to_num(NAN, NAN, NAN);
}

}  // namespace residua
