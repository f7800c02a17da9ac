#include "jobs/ranking/case_array.hpp"

#include <algorithm>
#include <cctype>

#include "jobs/ranking/axis_order.hpp"

namespace residua {
namespace {

const std::map<std::string, std::vector<std::string>> synonyms = {
    {"case", {"case", "cases", "sample", "samples", "batch", "input", "inputs"}},
    {"time", {"time", "times", "t", "nt", "frame", "frames", "step", "steps"}},
    {"x", {"x", "nx"}},
    {"y", {"y", "ny"}},
    {"z", {"z", "nz"}},
    {"point", {"point", "points", "node", "nodes", "vertex", "vertices"}},
    {"field",
     {"field", "fields", "channel", "channels", "component", "components", "variable",
      "variables"}},
};

}  // namespace

std::string describe_axes(const AxisNames& axes) { return "[" + join(axes) + "]"; }

int64_t count_space_axes(const AxisNames& axes) {
  return std::ranges::count_if(
      axes, [](const std::string& axis) { return axis == "x" || axis == "y" || axis == "z"; });
}

std::string axis_meant_by(const std::string& name) {
  std::string word;
  for (const unsigned char c : name) {
    if (c != ' ' && c != '_' && c != '-') word += static_cast<char>(std::tolower(c));
  }
  word = word.substr(0, word.find("coord"));  // As in PDEBench's x-coordinate.
  for (const auto& [axis, words] : synonyms) {
    if (std::ranges::find(words, word) != words.end()) return axis;
  }
  return "";
}

CaseArray::CaseArray(const ArrayStore& store, std::string dataset, AxisNames axes)
    : dataset_(std::move(dataset)), axes_(std::move(axes)) {
  const std::vector<Hdf5Dimension> dimensions = store.dimensions(dataset_);
  if (dimensions.size() != axes_.size()) {
    throw std::invalid_argument(dataset_ + " does not have the axes " + describe_axes(axes_));
  }
  AxisNames labels;
  AxisNames said;
  for (const Hdf5Dimension& dimension : dimensions) {
    const std::string label = label_of(dimension);
    labels.push_back(label.empty() ? "?" : label);
    said.push_back(axis_meant_by(label));
  }
  const std::vector<int64_t> stored = store.shape(dataset_);
  stored_at_ = settle_order(said, axes_);
  if (stored_at_.size() != axes_.size()) {
    throw store.error(dataset_,
                      std::format("shape {} has the dimension labels {}, which do not settle where "
                                  "the axes {} are",
                                  describe(stored), describe_axes(labels), describe_axes(axes_)),
                      "label each axis with one of these names, once");
  }
  for (std::size_t i = 0; i < axes_.size(); ++i) {
    shape_.push_back(stored[stored_at_[i]]);
    if (const std::string& scale = dimensions[stored_at_[i]].scale; !scale.empty()) {
      scales_[axes_[i]] = scale;
    }
  }
}

bool CaseArray::is_reordered() const { return !std::ranges::is_sorted(stored_at_); }

std::string CaseArray::describe_stored() const {
  if (!is_reordered()) return describe(shape_);
  std::vector<int64_t> extents(shape_.size());
  AxisNames order(shape_.size());
  for (std::size_t i = 0; i < shape_.size(); ++i) {
    extents[stored_at_[i]] = shape_[i];
    order[stored_at_[i]] = axes_[i];
  }
  return describe(extents) + " as " + describe_axes(order);
}

Tensor CaseArray::read(const ArrayStore& store, CaseRange range) const {
  if (axes_.empty() || axes_.front() != "case") {
    const Tensor shared = store.read(dataset_);
    return shared.unsqueeze(0).repeat_interleave(range.count, 0);
  }
  return store.read_slices(dataset_, stored_at_.front(), range.first, range.count)
      .permute(stored_at_);
}

}  // namespace residua
