#pragma once
// What Python's `torch.save` writes, read as data: nothing that a file names is imported or run.
// All errors are InputError.

#include <map>
#include <optional>
#include <set>
#include <string>

#include "core/state.hpp"
#include "core/tensor.hpp"
#include "io/files.hpp"

namespace residua {

enum class TorchFormat {
  none,
  saved,     ///< `torch.save`: the zip format, or the one before PyTorch 1.6.
  script,    ///< `torch.jit.save`.
  exported,  ///< `torch.export.save`, or a package compiled from it.
};

/// By a file's contents, not its name.
TorchFormat torch_format(const Path& path);

/// The data in a `torch.save` file. Objects of other classes than tensors, numbers and Python's
/// containers are passed over.
struct TorchContents {
  /// On the CPU and in their stored types; they may share memory. A name is the keys or indices
  /// that lead to the tensor, joined by '/', and is empty if the file is one tensor.
  std::map<std::string, Tensor> tensors{};
  /// The entries of the outermost dictionary that are one number, of Python, NumPy or PyTorch.
  std::map<std::string, double> numbers{};
  /// The other entries of the two outermost dictionaries that hold something, such as a NumPy array
  /// or a list.
  std::set<std::string> others{};
};

/// Throws if the file holds no tensor, as a whole pickled model does not.
TorchContents read_torch_file(const Path& path);

struct TorchCheckpoint {
  /// Under their names in Python, without the `module.`, `model.` or `_orig_mod.` that wrappers put
  /// first.
  State weights{};
  std::optional<double> loss{};
  std::optional<int64_t> epoch{};
};

/// A bare state dict, or a dictionary that holds one as `model_state_dict`, `state_dict` or
/// `model`.
TorchCheckpoint read_torch_checkpoint(const Path& path);

}  // namespace residua
