#include "jobs/ranking/library_file.hpp"

#include <algorithm>

#include "io/digest.hpp"

namespace residua {
namespace {

constexpr int library_format_version = 1;

/// "[case, time, x]".
std::string describe_axes(const PhysicsKind& kind) {
  return "[case, " + join(names_of(kind.axes)) + "]";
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

}  // namespace

Tensor lifted_states(const Physics& physics, const LibraryCase& read) {
  std::vector<Tensor> states;
  for (const Tensor& each : read.predictions.unbind()) states.push_back(physics.lift(each));
  return at::stack(states);
}

LibraryFile::LibraryFile(const Path& path) : file_(path) {
  const Settings attributes(file_.attributes());
  if (attributes.has("result_hash") && !file_.has_group("candidates")) {
    throw attributes.error("", "is a result of residua, where a library is expected",
                           "name a file with the groups /inputs and /candidates");
  }
  const PhysicsKind kind = physics_kind(attributes);
  check_version(attributes);
  read_candidate_layout(kind);
  family_ = kind.make(attributes, at::IntArrayRef(shape_).slice(1));
  read_input_layout(kind);
  settings_ = attributes.resolved();
}

void LibraryFile::read_candidate_layout(const PhysicsKind& kind) {
  names_ = file_.members("candidates");
  if (names_.empty()) {
    throw InputError({.file = file_.path(),
                      .place = "group /candidates",
                      .cause = "holds no model",
                      .remedy = "add one dataset per model, of shape " + describe_axes(kind)});
  }
  for (const std::string& name : names_) {
    const std::string dataset = "candidates/" + name;
    if (file_.has_group(dataset)) {
      throw file_.error(dataset, "is a group, not a dataset",
                        "store each model directly under /candidates, with no / in its name");
    }
    const std::vector<int64_t> shape = file_.shape(dataset);
    const std::string found = "shape is " + describe(shape);
    if (shape.size() != kind.axes.size() + 1) {
      throw file_.error(dataset,
                        std::format("{}, but {} needs {}", found, kind.name, describe_axes(kind)),
                        "store exactly these axes, keeping the first even for one case");
    }
    if (shape_.empty()) shape_ = shape;
    if (shape != shape_) {
      throw file_.error(
          dataset, std::format("{}, but /candidates/{} has {}", found, names_[0], describe(shape_)),
          "export every model on the same cases and grid, as " + describe_axes(kind));
    }
  }

  std::vector<ArrayAxis> axes = kind.axes;
  axes.insert(axes.begin(), ArrayAxis{.name = "case"});
  for (std::size_t i = 0; i < axes.size(); ++i) {
    if (shape_[i] >= axes[i].least) continue;
    throw file_.error("candidates/" + names_[0],
                      std::format("shape is {}, but the {} axis needs a length of at least {}",
                                  describe(shape_), axes[i].name, axes[i].least),
                      "store the axes " + describe_axes(kind) + "; time starts with frame 0");
  }
}

void LibraryFile::read_input_layout(const PhysicsKind& kind) {
  const std::vector<InputLayout> layouts = family_->inputs();
  const std::vector<std::string> known = names_of(layouts);
  // A misspelt optional input would otherwise change the equation in silence.
  for (const std::string& name : file_.members("inputs")) {
    if (std::ranges::find(known, name) != known.end()) continue;
    throw file_.error("inputs/" + name, std::format("is not an input of {}", kind.name),
                      "move it out of /inputs, or rename it: " + suggest(name, known));
  }
  for (const InputLayout& layout : layouts) {
    const std::string dataset = "inputs/" + layout.name;
    std::vector<int64_t> needed = layout.shape;
    needed.insert(needed.begin(), shape_.front());
    if (!file_.has_dataset(dataset)) {
      if (layout.optional && !file_.has_group(dataset)) continue;
      throw file_.error(dataset, "is missing", "add it, with shape " + describe(needed));
    }
    if (const std::vector<int64_t> found = file_.shape(dataset); found != needed) {
      throw file_.error(
          dataset,
          std::format("shape is {}, but candidates of shape {} need {}", describe(found),
                      describe(shape_), describe(needed)),
          "store one entry per case, and the candidates' axes in the order " + describe_axes(kind));
    }
    input_names_.push_back(layout.name);
  }
}

void LibraryFile::check_inputs() const {
  for (int64_t index = 0; index < shape_.front(); ++index) {
    const LibraryCase read = read_inputs(index);
    try {
      if (read.non_finite.empty()) family_->pose(read.inputs);
    } catch (const InputError& error) {
      Fault fault = error.fault();
      fault.file = file_.path();
      fault.place += std::format(", case {}", index);
      throw InputError(fault);
    }
  }
}

Tensor LibraryFile::read_entry(const std::string& dataset, int64_t index, LibraryCase& into) const {
  Tensor entry = file_.read_rows(dataset, index, 1)[0];
  if (!entry.isfinite().all().item<bool>()) into.non_finite.push_back("/" + dataset);
  return entry;
}

LibraryCase LibraryFile::read_inputs(int64_t index) const {
  LibraryCase result;
  for (const std::string& name : input_names_) {
    result.inputs[name] = read_entry("inputs/" + name, index, result);
  }
  return result;
}

LibraryCase LibraryFile::read(int64_t index) const {
  LibraryCase result = read_inputs(index);
  std::vector<Tensor> predictions;
  predictions.reserve(names_.size());
  for (const std::string& name : names_) {
    predictions.push_back(read_entry("candidates/" + name, index, result));
  }
  result.predictions = at::stack(predictions);
  return result;
}

std::string LibraryFile::checksum_of(CaseRange range) const {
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
