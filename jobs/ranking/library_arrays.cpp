#include "jobs/ranking/library_arrays.hpp"

namespace residua {
namespace {

class MemoryStore final : public ArrayStore {
 public:
  explicit MemoryStore(const LibraryArrays& given) : attributes_(given.attributes) {
    attributes_["format_version"] = library_format_version;
    for (const auto& [name, tensor] : given.inputs) add("inputs/" + name, tensor);
    for (const auto& [name, tensor] : given.models) add("candidates/" + name, tensor);
    for (const auto& [name, loss] : given.validation_losses) losses_["candidates/" + name] = loss;
  }

  Path path() const override { return {}; }
  Value attributes() const override { return attributes_; }

  Value attributes(const std::string& name) const override {
    Value table = Value::Table{};
    if (losses_.contains(name)) table["validation_loss"] = losses_.at(name);
    return table;
  }

  bool has_dataset(const std::string& name) const override { return arrays_.contains(name); }
  bool has_group(const std::string& name) const override {
    return name == "inputs" || name == "candidates";
  }

  std::vector<std::string> members(const std::string& group) const override {
    std::vector<std::string> names;
    for (const auto& [name, tensor] : arrays_) {
      if (name.starts_with(group + "/")) names.push_back(name.substr(group.size() + 1));
    }
    return names;
  }

  std::vector<int64_t> shape(const std::string& name) const override {
    return arrays_.at(name).sizes().vec();
  }
  std::vector<Hdf5Dimension> dimensions(const std::string& name) const override {
    return std::vector<Hdf5Dimension>(arrays_.at(name).dim());
  }
  Tensor read(const std::string& name) const override {
    return arrays_.at(name).to(at::kCPU, at::kDouble);
  }
  Tensor read_slices(const std::string& name, int64_t axis, int64_t first,
                     int64_t count) const override {
    const Tensor part = arrays_.at(name).narrow(axis, first, count);
    return part.to(at::kCPU, part.scalar_type() == at::kFloat ? at::kFloat : at::kDouble);
  }

 private:
  void add(const std::string& name, const Tensor& tensor) {
    if (tensor.is_complex()) throw error(name, "is complex", "give its real part");
    arrays_[name] = tensor.detach();
  }

  Value attributes_;
  std::map<std::string, Tensor> arrays_;
  std::map<std::string, double> losses_;
};

}  // namespace

Library library_of(const LibraryArrays& arrays) {
  return {std::make_unique<MemoryStore>(arrays), Library::OtherAttributes::refused};
}

}  // namespace residua
