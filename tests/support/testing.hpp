#pragma once
// Helpers for every test. Tests run in the repository's root.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <functional>
#include <string>

#include "core/tensor.hpp"

namespace residua {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

/// max|found - expected| / max|expected|. Infinite if the shapes differ or anything is NaN.
double relative_error(const Tensor& found, const Tensor& expected);

/// The message of the InputError that `action` throws, or "no error".
std::string input_error(const std::function<void()>& action);

/// A folder of its own, with a space in its name, removed with all it holds.
class ScratchFolder {
 public:
  ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  const std::filesystem::path& path() const { return path_; }
  /// Writes a file in the folder and returns its path.
  std::filesystem::path write(const std::string& name, const std::string& bytes) const;

 private:
  std::filesystem::path path_;
};

}  // namespace residua
