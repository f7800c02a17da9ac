#include "jobs/ranking/library.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <format>
#include <numeric>

#include "io/digest.hpp"
#include "jobs/ranking/finer_inputs.hpp"
#include "jobs/ranking/stored_units.hpp"

namespace residua {
namespace {

bool holds(const std::vector<std::string>& names, const std::string& name) {
  return std::ranges::find(names, name) != names.end();
}

AxisNames with_case(AxisNames axes) {
  axes.insert(axes.begin(), "case");
  return axes;
}

AxisNames without_time(AxisNames axes) {
  std::erase(axes, "time");
  return axes;
}

/// In floating point, since a damaged header could overflow an integer.
double volume(at::IntArrayRef shape) {
  return std::accumulate(shape.begin(), shape.end(), 1.0, std::multiplies<>());
}

/// Whether each case's entry is finite. Shape: [cases, entry].
std::vector<bool> finite_cases(const Tensor& values) {
  // A sum is quick to take, and only overflow can make it mislead.
  const Tensor sums = values.unsqueeze(-1).flatten(1).sum(1).to(at::kDouble);
  std::vector<bool> flags(values.size(0));
  for (int64_t c = 0; c < values.size(0); ++c) {
    flags[c] =
        std::isfinite(sums.const_data_ptr<double>()[c]) || values[c].isfinite().all().item<bool>();
  }
  return flags;
}

/// netCDF keeps its dimensions as such datasets, beside the data.
bool is_scale(const ArrayStore& store, const std::string& dataset) {
  return store.has_dataset(dataset) &&
         store.attributes(dataset)["CLASS"] == Value("DIMENSION_SCALE");
}

void check_version(const Settings& attributes) {
  if (!attributes.has("format_version")) {
    throw attributes.error("format_version", "this root attribute is missing",
                           std::format("set it to {}", library_format_version));
  }
  if (attributes.integer("format_version", 1, {.min = 1}) > library_format_version) {
    throw attributes.error("format_version", "the library is for a newer residua",
                           "upgrade residua");
  }
  attributes.leave_out("format_version");
}

std::vector<std::string> model_names(const ArrayStore& store, const AxisNames& axes) {
  std::vector<std::string> names = store.members("candidates");
  std::erase_if(names,
                [&](const std::string& name) { return is_scale(store, "candidates/" + name); });
  const auto refuse = [&](std::string cause, std::string remedy) {
    return InputError({.file = store.path(),
                       .place = "group /candidates",
                       .cause = std::move(cause),
                       .remedy = std::move(remedy)});
  };
  if (names.empty()) {
    throw refuse("holds no model", "add one dataset per model, of shape " + describe_axes(axes));
  }
  if (std::ssize(names) > LibraryLimits::models) {
    throw refuse(
        std::format("holds {} models, and the limit is {}", names.size(), LibraryLimits::models),
        "rank them in several libraries, and then the best of each together");
  }
  return names;
}

/// A model's dataset has all the axes of its kind, or lacks time if it holds final frames.
CaseArray model_array(const ArrayStore& store, const std::string& name, const PhysicsKind& kind) {
  const std::string dataset = "candidates/" + name;
  if (store.has_group(dataset)) {
    throw store.error(dataset, "is a group, not a dataset",
                      "store each model directly under /candidates, with no / in its name");
  }
  const AxisNames whole = with_case(names_of(kind.axes));
  const AxisNames last = without_time(whole);
  const std::vector<int64_t> shape = store.shape(dataset);
  if (shape.size() == whole.size()) return {store, dataset, whole};
  if (shape.size() == last.size()) return {store, dataset, last};

  std::string cause =
      std::format("shape is {}, but {} needs {}", describe(shape), kind.name, describe_axes(whole));
  if (last != whole) cause += ", or " + describe_axes(last) + " for final frames";
  const bool could_be_2d = holds(kind.required, "length_x") && !holds(whole, "y");
  throw store.error(dataset, cause,
                    std::string("store exactly these axes, keeping the first even for one case") +
                        (could_be_2d ? "; for a 2D grid, set `length_y`" : ""));
}

/// Whether a stationary library has `task_points`, but its inputs on the models' own grid. There is
/// then no other task grid, and the attribute is one of the user's own.
bool has_unused_task_points(const ArrayStore& store, const CaseArray& model) {
  const std::string input = "inputs/diffusion";
  if (!store.attributes().find("task_points") || !store.has_dataset(input)) return false;
  return std::ranges::is_permutation(store.shape(input), model.shape());
}

/// The other attributes, read as far as a library's kind and version.
Settings without_task_points(Value given) {
  given.erase("task_points");
  const Settings attributes(given);
  physics_kind(attributes);
  check_version(attributes);
  return attributes;
}

}  // namespace

Tensor lifted_states(const Physics& physics, const LibraryCase& read) {
  std::vector<int64_t> all(read.predictions.size(0));
  std::iota(all.begin(), all.end(), 0);
  return lifted_states(physics, read, all);
}

Tensor lifted_states(const Physics& physics, const LibraryCase& read,
                     const std::vector<int64_t>& models) {
  std::vector<Tensor> states;
  states.reserve(models.size());
  for (const int64_t model : models) states.push_back(physics.lift(read.predictions[model]));
  return at::stack(states);
}

Library::Library(std::unique_ptr<const ArrayStore> store, OtherAttributes others)
    : store_(std::move(store)) {
  Settings attributes(store_->attributes());
  const PhysicsKind kind = physics_kind(attributes);
  check_version(attributes);
  read_candidate_layout(kind);
  const bool drops_task_points =
      !has_time() && !kind.axes_from && has_unused_task_points(*store_, candidates_.front());
  if (drops_task_points) attributes = without_task_points(store_->attributes());

  const auto models = static_cast<double>(names_.size());
  require_case_fits(models * volume(prediction_shape()));
  family_ = make_library_family(kind, attributes, prediction_shape());
  const int64_t frames = has_time() ? std::max<int64_t>(shape_[1], 2) : 1;
  const double values =
      models * frames * volume(family_->frame_shape()) + family_->working_values();
  require_case_fits(values);
  case_values_ = static_cast<int64_t>(values);

  read_calibration(attributes);
  read_truth_units(attributes);
  if (others == OtherAttributes::refused) attributes.refuse_unread();
  read_input_layout(kind);
  settings_ = attributes.resolved();
  notes_ = family_->notes();
  if (drops_task_points) {
    notes_.emplace_back(
        "the attribute `task_points` is not read, since the inputs lie on the models' own grid");
  }
  note_reordering();
  read_validation_losses();
}

int64_t Library::space_axes() const { return count_space_axes(axes_); }

bool Library::is_on_points() const { return std::ranges::count(axes_, "point") > 0; }

void Library::read_candidate_layout(PhysicsKind kind) {
  names_ = model_names(*store_, with_case(names_of(kind.axes)));
  if (const std::string model = "candidates/" + names_.front();
      kind.may_add_fields() && store_->has_dataset(model) &&
      store_->shape(model).size() == kind.axes.size() + 2) {
    kind.axes.push_back({"field"});
  }
  axes_ = names_of(kind.axes);
  const std::string wanted = describe_axes(with_case(axes_));
  for (const std::string& name : names_) {
    const CaseArray& array = candidates_.emplace_back(model_array(*store_, name, kind));
    std::vector<int64_t> shape = array.shape();
    if (shape.size() == axes_.size()) shape.insert(shape.begin() + 1, 1);
    if (shape_.empty()) shape_ = shape;
    if (shape != shape_) {
      throw store_->error(array.dataset(),
                          std::format("shape is {}, but /{} has {}", array.describe_stored(),
                                      candidates_[0].dataset(), candidates_[0].describe_stored()),
                          "export every model on the same cases and grid, as " + wanted);
    }
  }

  const CaseArray& first = candidates_.front();
  std::vector<ArrayAxis> axes = kind.axes;
  axes.insert(axes.begin(), ArrayAxis{.name = "case"});
  for (std::size_t i = 0; i < axes.size(); ++i) {
    if (shape_[i] >= axes[i].least) continue;
    throw store_->error(first.dataset(),
                        std::format("shape is {}, but the {} axis needs a length of at least {}",
                                    first.describe_stored(), axes[i].name, axes[i].least),
                        "store the axes " + wanted + ", or label the dimensions");
  }
  if (shape_.front() > LibraryLimits::scores / std::ssize(names_)) {
    throw store_->error(first.dataset(),
                        std::format("{} cases of {} models pass the limit of {} scores",
                                    shape_.front(), names_.size(), LibraryLimits::scores),
                        "split the cases over several libraries");
  }
}

void Library::require_case_fits(double values) const {
  if (values <= LibraryLimits::case_values) return;
  throw store_->error(
      candidates_.front().dataset(),
      std::format("with {} models of shape {}, one case needs {:.3g} numbers in memory, and the "
                  "limit is {} (2 GiB)",
                  names_.size(), candidates_.front().describe_stored(), values,
                  LibraryLimits::case_values),
      "use fewer frames or models, or a coarser grid or `task_points`");
}

void Library::read_input_layout(const PhysicsKind& kind) {
  const std::vector<InputLayout> layouts = family_->inputs();
  const std::vector<std::string> known = names_of(layouts);
  // A misspelt optional input would otherwise change the equation in silence.
  const std::vector<std::string> given = kind.axes_from && !store_->has_group("inputs")
                                             ? std::vector<std::string>()
                                             : store_->members("inputs");
  for (const std::string& name : given) {
    if (holds(known, name) || holds(axes_, axis_meant_by(name))) continue;
    if (is_scale(*store_, "inputs/" + name)) continue;
    throw store_->error("inputs/" + name, std::format("is not an input of {}", kind.name),
                        "move it out of /inputs, or rename it: " + suggest(name, known));
  }
  for (InputLayout layout : layouts) {
    const std::string dataset = "inputs/" + layout.name;
    const bool may_vary = !layout.field_shape.empty();
    if (may_vary && store_->has_dataset(dataset) && store_->shape(dataset).size() > 1) {
      layout.shape = layout.field_shape;
    }
    std::vector<int64_t> needed = layout.shape;
    needed.insert(needed.begin(), shape_.front());
    AxisNames axes = with_case(without_time(axes_));
    axes.resize(needed.size());
    const std::string as_needed =
        describe_axes(axes) + (layout.shape.empty() ? ", or as one scalar for all cases" : "");
    if (!holds(given, layout.name) && layout.optional) continue;
    if (!holds(given, layout.name) || store_->has_group(dataset)) {
      throw store_->error(
          dataset, "is missing",
          std::format("add this dataset, with shape {} as {}", describe(needed), as_needed));
    }
    const std::vector<int64_t> stored = store_->shape(dataset);
    if (stored.empty() && layout.shape.empty()) {
      inputs_.emplace_back(*store_, dataset, AxisNames{});
      continue;
    }
    if (layout.is_coordinate && stored == layout.shape) {
      inputs_.emplace_back(*store_, dataset, AxisNames{"point"});
      continue;
    }
    std::string found = describe(stored);
    if (stored.size() == axes.size()) {
      const CaseArray& array = inputs_.emplace_back(*store_, dataset, axes);
      if (array.shape() == needed) continue;
      found = array.describe_stored();
    }
    const bool is_on_task_grid =
        !has_time() && !layout.shape.empty() && !may_vary && !layout.is_coordinate;
    throw store_->error(
        dataset,
        std::format(
            "shape is {}, but candidates of shape {}{} need {}", found,
            candidates_[0].describe_stored(),
            is_on_task_grid && layout.shape != prediction_shape() ? " and `task_points`" : "",
            describe(needed)),
        std::format("store it as {}, and the candidates as {}; dimension labels may give another "
                    "order{}",
                    as_needed, describe_axes(with_case(axes_)),
                    is_on_task_grid ? "; for inputs on more nodes than the candidates, set "
                                      "`input_points` or `task_points` to their number per axis"
                                    : ""));
  }
}

void Library::note_reordering() {
  std::vector<std::string> reordered;
  for (const auto* arrays : {&inputs_, &candidates_}) {
    for (const CaseArray& array : *arrays) {
      if (array.is_reordered()) reordered.push_back("/" + array.dataset());
    }
  }
  if (reordered.empty()) return;
  notes_.push_back("axes are reordered by their dimension labels in " + join(reordered));
}

void Library::read_calibration(const Settings& attributes) {
  if (attributes.has("discrepancy"))
    discrepancy_ = attributes.number("discrepancy", 0, non_negative);
  if (!attributes.has("refinement")) return;
  const auto refinement =
      static_cast<uint64_t>(attributes.integer("refinement", 1, {.min = 1, .max = 64}));
  if (!std::has_single_bit(refinement)) {
    throw attributes.error("refinement", std::format("is {}, which is no power of two", refinement),
                           "give 1, 2, 4 or 8, or leave it out");
  }
  level_ = std::countr_zero(refinement);
}

void Library::read_validation_losses() {
  std::vector<std::string> lacking;
  for (std::size_t i = 0; i < names_.size(); ++i) {
    const Value loss = store_->attributes(candidates_[i].dataset())["validation_loss"];
    if (loss.is_number() && loss.number() >= 0) {
      validation_losses_.push_back(loss.number());
    } else {
      lacking.push_back(names_[i]);
    }
  }
  if (lacking.empty() || validation_losses_.empty()) return;
  validation_losses_.clear();
  notes_.push_back(
      "`validation_loss` is no baseline, since it is missing, or is not a number of at "
      "least 0, for " +
      join(lacking));
}

InputError Library::in_case(const InputError& error, int64_t index) const {
  Fault fault = error.fault();
  fault.file = store_->path();
  fault.place += std::format(", case {}", index);
  return InputError(fault);
}

void Library::check_inputs(CaseRange range) const {
  for (int64_t index = range.first; index < range.end(); ++index) {
    const LibraryCase read = read_inputs(index);
    try {
      if (read.has_finite_inputs) family_->pose(read.inputs);
    } catch (const InputError& error) {
      throw in_case(error, index);
    }
  }
}

std::vector<LibraryCase> Library::read_inputs(CaseRange range) const {
  std::vector<LibraryCase> cases(range.count);
  for (const CaseArray& array : inputs_) {
    const std::string name = Path(array.dataset()).filename();
    const Tensor input = array.read(*store_, range).to(at::kDouble).contiguous();
    const std::vector<bool> is_finite = finite_cases(input);
    for (int64_t c = 0; c < range.count; ++c) {
      cases[c].inputs[name] = input[c];
      if (is_finite[c]) continue;
      cases[c].non_finite.push_back("/" + array.dataset());
      cases[c].has_finite_inputs = false;
    }
  }
  return cases;
}

LibraryBatch Library::read(CaseRange range) const {
  LibraryBatch batch{.cases = read_inputs(range)};
  std::vector<int64_t> shape = shape_;
  shape.front() = range.count;
  std::vector<Tensor> models;
  for (int64_t i = 0; i < std::ssize(names_); ++i) {
    models.push_back(candidates_[i].read(*store_, range).reshape(shape));
    const std::vector<bool> is_finite = finite_cases(models.back());
    for (int64_t c = 0; c < range.count; ++c) {
      if (is_finite[c]) {
        batch.cases[c].usable.push_back(i);
      } else {
        batch.cases[c].non_finite.push_back("/" + candidates_[i].dataset());
      }
    }
  }
  batch.predictions = at::stack(models, 1).contiguous();
  return batch;
}

LibraryCase LibraryBatch::operator[](int64_t index) const {
  LibraryCase each = cases[index];
  each.predictions = predictions[index].to(at::kDouble);
  return each;
}

std::string Library::checksum_of(CaseRange range) const {
  Digest digest;
  for (const std::string& name : names_) digest.add(name);
  for (int64_t index = range.first; index < range.end(); ++index) {
    const LibraryCase each = read(index);
    for (const auto& [name, input] : each.inputs) digest.add(name).add(input);
    digest.add(each.predictions);
  }
  return digest.hex();
}

}  // namespace residua
