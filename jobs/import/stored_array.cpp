#include "jobs/import/stored_array.hpp"

#include <cstdlib>
#include <memory>

#include "io/file_format.hpp"
#include "io/hdf5_datasets.hpp"
#include "io/npy_file.hpp"
#include "io/safetensors_file.hpp"
#include "io/zip_archive.hpp"
#include "jobs/ranking/axis_order.hpp"

namespace residua {
namespace {

StoredArray stored_packed(const PackedArray& array, const Path& path, const std::string& place) {
  const auto read_slice = [array](int64_t axis, int64_t index) {
    return widened(array.shape().empty() ? array.read() : array.read_slice(axis, index));
  };
  return {.file = path,
          .place = place,
          .shape = array.shape(),
          .read_slice = read_slice,
          .read_whole = [array] { return widened(array.read()); }};
}

StoredArray stored_npy(const SharedBytes& bytes, const Path& path, const std::string& place) {
  return stored_packed(read_npy(bytes, path, place), path, place);
}

StoredArray stored_dataset(const std::shared_ptr<const Hdf5Reader>& file, const std::string& name,
                           at::ScalarType type) {
  StoredArray array{.file = file->path(), .place = "dataset /" + name, .shape = file->shape(name)};
  for (const Hdf5Dimension& dimension : file->dimensions(name)) {
    array.labels.push_back(axis_meant_by(label_of(dimension)));
  }
  if (const Value loss = file->attributes(name)["validation_loss"]; loss.is_number()) {
    array.validation_loss = loss.number();
  }
  array.read_slice = [file, name, type, is_scalar = array.shape.empty()](int64_t axis,
                                                                         int64_t index) {
    return (is_scalar ? file->read(name) : file->read_slice(name, axis, index)).to(type);
  };
  array.read_whole = [file, name, type] { return file->read(name).to(type); };
  return array;
}

ArrayFile open_hdf5(const Path& path) {
  const auto file = std::make_shared<const Hdf5Reader>(path);
  ArrayFile opened{.path = path, .attributes = file->attributes()};
  for (const auto& [name, type] : numeric_datasets(*file)) {
    opened.arrays[name] = [file, name, type] { return stored_dataset(file, name, type); };
  }
  for (const std::string group : {"", "inputs"}) {
    if (!file->has_group(group)) continue;
    for (const std::string& member : file->members(group)) {
      const std::string name = group.empty() ? member : std::format("{}/{}", group, member);
      if (!opened.arrays.contains(name) && !file->has_group(name)) opened.others.insert(name);
    }
  }
  return opened;
}

ArrayFile open_npz(const Path& path) {
  const auto archive = std::make_shared<const ZipArchive>(path);
  ArrayFile opened{.path = path};
  for (const std::string& member : archive->names()) {
    if (!member.ends_with(".npy")) continue;
    const std::string name = member.substr(0, member.rfind('.'));
    opened.arrays[name] = [archive, member, name, path] {
      return stored_npy(archive->read(member), path, "array `" + printable(name) + "`");
    };
  }
  return opened;
}

ArrayFile open_safetensors(const SharedBytes& bytes, const Path& path) {
  const SafetensorsContents contents = read_safetensors(bytes, path);
  ArrayFile opened{.path = path, .others = contents.others};
  for (const auto& [name, array] : contents.arrays) {
    opened.arrays[name] = [path, name, array] {
      return stored_packed(array, path, "tensor `" + printable(name) + "`");
    };
  }
  return opened;
}

bool is_present(const Path& path) {
  std::error_code too_long;
  return exists(path, too_long);
}

}  // namespace

InputError StoredArray::error(std::string cause, std::string remedy) const {
  return InputError(
      {.file = file, .place = place, .cause = std::move(cause), .remedy = std::move(remedy)});
}

Tensor widened(const Tensor& values) {
  const bool is_single = values.is_floating_point() && values.scalar_type() != at::kDouble;
  return values.to(is_single ? at::kFloat : at::kDouble);
}

StoredArray stored_tensor(const Tensor& tensor, const Path& file, const std::string& place) {
  StoredArray array{.file = file, .place = place, .shape = tensor.sizes().vec(), .whole = tensor};
  if (tensor.is_complex()) throw array.error("is complex", "give its real part");
  array.read_slice = [tensor](int64_t axis, int64_t index) {
    return widened(tensor.dim() == 0 ? tensor : tensor.select(axis, index));
  };
  array.read_whole = [tensor] { return widened(tensor); };
  return array;
}

std::vector<std::string> ArrayFile::names() const {
  std::vector<std::string> found;
  found.reserve(arrays.size());
  for (const auto& [name, open] : arrays) found.push_back(name);
  return found;
}

StoredArray ArrayFile::choose(std::string name) const {
  if (name.starts_with('/')) name.erase(0, 1);
  if (arrays.contains(name)) return arrays.at(name)();
  if (others.contains(name)) {
    throw InputError({.file = path,
                      .place = "entry `" + printable(name) + "`",
                      .cause = "is not stored as an array of real numbers",
                      .remedy = "store it as floats; for `torch.save`, pass a NumPy array or a "
                                "list through `torch.as_tensor` first"});
  }
  if (name.empty() && arrays.size() == 1) return arrays.begin()->second();
  Fault fault{.file = path,
              .cause = std::format("holds {} arrays: {}", arrays.size(), describe_names(names())),
              .remedy = std::format("name one after a colon, as in {}:NAME", path.string())};
  if (arrays.empty()) {
    fault.cause = "holds no array of real numbers";
    fault.remedy = "store the numbers in it, as floats";
  } else if (arrays.contains("")) {
    fault.cause = "is one array, without a name";
    fault.remedy = "leave out `:" + name + "`";
  } else if (!name.empty()) {
    fault.cause = std::format("has no array of numbers `{}`, but {}", name, fault.cause);
  }
  throw InputError(fault);
}

ArrayFile arrays_of(const TorchContents& contents, const Path& path) {
  ArrayFile opened{.path = path, .others = contents.others};
  for (const auto& [name, number] : contents.numbers) {
    opened.arrays[name] = [path, name, number] {
      return stored_tensor(at::scalar_tensor(number, at::kDouble), path, "entry `" + name + "`");
    };
  }
  for (const auto& [name, tensor] : contents.tensors) {
    opened.arrays[name] = [path, name, tensor] {
      return stored_tensor(tensor, path, name.empty() ? "" : "tensor `" + name + "`");
    };
  }
  return opened;
}

ArrayFile open_arrays(const Path& path) {
  // Before the file is mapped, which a limit on memory may not allow.
  if (std::error_code absent; is_regular_file(path, absent) && is_hdf5(path))
    return open_hdf5(path);
  const SharedBytes file = map_file(path);
  if (is_safetensors(file.view)) return open_safetensors(file, path);
  if (file.view.starts_with("MATLAB 7.3")) return open_hdf5(path);
  if (is_npy(file.view)) {
    return {.path = path, .arrays = {{"", [file, path] { return stored_npy(file, path, ""); }}}};
  }
  if (torch_format(path) != TorchFormat::none) return arrays_of(read_torch_file(path), path);
  if (is_zip(file.view)) return open_npz(path);
  throw wrong_format(path, file.view,
                     "an HDF5, MATLAB 7.3, .npy, .npz, safetensors or PyTorch file",
                     "save the numbers with `np.save`, `np.savez`, h5py or `torch.save`");
}

ArrayAddress locate_array(std::string text) {
  // Not every shell expands a tilde after NAME=.
  if (const char* home = std::getenv("HOME"); home && text.starts_with("~/") && !is_present("~")) {
    text.replace(0, 1, home);
  }
  std::size_t end = text.size();
  while (end > 0 && end != std::string::npos && !is_present(text.substr(0, end))) {
    end = text.rfind(':', end - 1);
  }
  ArrayAddress address{.file = text.substr(0, end == 0 ? text.size() : end)};
  if (end > 0 && end < text.size()) address.array = text.substr(end + 1);
  require_readable(address.file);
  return address;
}

std::string describe_names(const std::vector<std::string>& names) {
  constexpr std::size_t most_listed = 12;
  std::vector<std::string> listed;
  for (const std::string& name : names) {
    if (listed.size() < most_listed) listed.push_back(printable(name));
  }
  const std::size_t more = names.size() - listed.size();
  return join(listed) + (more > 0 ? std::format(" and {} more", more) : "");
}

}  // namespace residua
