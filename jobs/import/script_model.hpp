#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "core/tensor.hpp"
#include "io/files.hpp"

namespace residua {

/// One argument of a model's `forward`, after `self`.
struct ScriptArgument {
  std::string name{};
  bool is_tensor = true;
  bool has_default = false;
};

/// A TorchScript program, which runs in evaluation mode and without gradients. Loading it may
/// already run code from the file. All errors are InputError.
class ScriptModel {
 public:
  ScriptModel(Path path, at::Device device);
  ~ScriptModel();

  std::vector<ScriptArgument> arguments() const;

  /// `forward` of these tensors, by argument. They are copied to the model's device, and to the
  /// type of its first floating-point parameter or buffer, or else float32. The result is on the
  /// CPU.
  Tensor forward(const std::map<std::string, Tensor>& arguments) const;

 private:
  struct Program;
  Path path_;
  at::TensorOptions options_;
  std::unique_ptr<Program> program_;
};

}  // namespace residua
