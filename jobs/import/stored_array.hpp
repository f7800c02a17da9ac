#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "io/torch_file.hpp"
#include "jobs/ranking/case_array.hpp"

namespace residua {

/// An array as a user saved it, in any of the formats that are read.
struct StoredArray {
  Path file{};
  std::string place{};  ///< For messages; empty if the array is the whole file.
  std::vector<int64_t> shape{};
  /// The axis that the file says each one is, or "". Empty if the format has no labels.
  AxisNames labels{};
  std::optional<double> validation_loss{};
  /// The entry at `index` along one axis, without that axis; or a scalar's value. It is in float32
  /// if that loses nothing, and otherwise in float64.
  std::function<Tensor(int64_t axis, int64_t index)> read_slice{};
  /// Every entry, in that type. Arrays that may be large are read by slices instead.
  std::function<Tensor()> read_whole{};
  /// All of it, in its own type, if it lies in memory.
  Tensor whole{};

  InputError error(std::string cause, std::string remedy) const;
};

/// In float32 if that loses nothing, and otherwise in float64.
Tensor widened(const Tensor& values);

/// A tensor in memory as such an array. Throws InputError if it is complex.
StoredArray stored_tensor(const Tensor& tensor, const Path& file, const std::string& place);

/// The arrays of a file, each opened on demand. A name may hold '/', and is empty if the file is
/// one array.
struct ArrayFile {
  Path path{};
  Value attributes = Value::Table{};
  std::map<std::string, std::function<StoredArray()>> arrays{};
  /// Entries at the root or under `inputs` that are no arrays of real numbers.
  std::set<std::string> others{};

  std::vector<std::string> names() const;
  /// The array of that name, or with an empty name the only one. Throws InputError.
  StoredArray choose(std::string name) const;
};

/// An HDF5, MATLAB 7.3, .npy, .npz, safetensors or `torch.save` file, told by its contents. Throws
/// InputError.
ArrayFile open_arrays(const Path& path);

/// The same for a `torch.save` file that has been read.
ArrayFile arrays_of(const TorchContents& contents, const Path& path);

struct ArrayAddress {
  Path file{};
  std::string array{};  ///< Empty if none is named.
};

/// From FILE or FILE:ARRAY, where the file's own name may hold a colon too. Throws InputError
/// unless the file can be read.
ArrayAddress locate_array(std::string text);

/// "a, b, c and 4 more".
std::string describe_names(const std::vector<std::string>& names);

}  // namespace residua
