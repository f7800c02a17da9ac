#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "core/tensor.hpp"
#include "io/files.hpp"

namespace residua {

/// SHA-256 of a sequence of texts and tensors. Each item is delimited, so "ab", "c" and "a", "bc"
/// differ.
class Digest {
 public:
  Digest();
  ~Digest();

  Digest& add(std::string_view text);
  /// The tensor's type, shape and bits.
  Digest& add(const Tensor& tensor);
  /// 64 hexadecimal digits for what has been added so far.
  std::string hex() const;

 private:
  struct Hasher;
  std::unique_ptr<Hasher> hasher_;
};

/// SHA-256 of a file's bytes, as `sha256sum` prints it.
std::string checksum(const Path& path);

}  // namespace residua
