#include "jobs/ranking/library_file.hpp"

#include "io/attachments.hpp"
#include "jobs/ranking/library_coordinates.hpp"

namespace residua {
namespace {

class Hdf5Store final : public ArrayStore {
 public:
  explicit Hdf5Store(std::shared_ptr<const Hdf5Reader> file) : file_(std::move(file)) {}

  Path path() const override { return file_->path(); }
  Value attributes() const override { return file_->attributes(); }
  Value attributes(const std::string& name) const override { return file_->attributes(name); }
  bool has_dataset(const std::string& name) const override { return file_->has_dataset(name); }
  bool has_group(const std::string& name) const override { return file_->has_group(name); }
  std::vector<std::string> members(const std::string& group) const override {
    return file_->members(group);
  }
  std::vector<int64_t> shape(const std::string& name) const override { return file_->shape(name); }
  std::vector<Hdf5Dimension> dimensions(const std::string& name) const override {
    return file_->dimensions(name);
  }
  Tensor read(const std::string& name) const override { return file_->read(name); }
  Tensor read_slices(const std::string& name, int64_t axis, int64_t first,
                     int64_t count) const override {
    return file_->read_slices(name, axis, first, count);
  }

 private:
  std::shared_ptr<const Hdf5Reader> file_;
};

std::shared_ptr<const Hdf5Reader> open_library(const Path& path) {
  auto file = std::make_shared<const Hdf5Reader>(path);
  const Settings attributes(file->attributes());
  if (attributes.has("result_hash") && !file->has_group("candidates")) {
    throw attributes.error("", "is a result of residua, where a library is expected",
                           "name a file with the groups /inputs and /candidates");
  }
  load_attachments(*file);
  return file;
}

}  // namespace

LibraryFile::LibraryFile(const Path& path) : LibraryFile(open_library(path)) {}

LibraryFile::LibraryFile(const std::shared_ptr<const Hdf5Reader>& file)
    : Library(std::make_unique<Hdf5Store>(file), OtherAttributes::ignored) {
  std::vector<CaseArray> arrays = candidate_arrays();
  arrays.insert(arrays.end(), input_arrays().begin(), input_arrays().end());
  const CoordinateCheck check = check_coordinates(*file, arrays, family().coordinates());
  coordinates_ = check.agreeing;
  for (const std::string& dataset : check.passed_over) {
    add_note(dataset +
             " is not taken for coordinates, since it has another shape than that axis, or "
             "holds text or an index");
  }
}

}  // namespace residua
