#pragma once

#include <map>
#include <set>
#include <string>

#include "io/packed_array.hpp"

namespace residua {

/// Whether bytes begin as a safetensors file does.
bool is_safetensors(std::string_view bytes);

struct SafetensorsContents {
  /// Those of floats of 16 to 64 bits, or of integers.
  std::map<std::string, PackedArray> arrays{};
  /// The tensors of another type, and the empty ones.
  std::set<std::string> others{};
};

/// `bytes` are the file at `path`. Throws InputError.
SafetensorsContents read_safetensors(const SharedBytes& bytes, const Path& path);

}  // namespace residua
