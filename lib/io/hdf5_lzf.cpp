// An LZF stream is a sequence of items, each led by a byte LLLooooo. If L is 0, o + 1 literal bytes
// follow. Otherwise L + 2 bytes are copied from earlier output; L = 7 is extended by a further
// byte, and then one more completes the distance, 256 o + byte + 1.

#include "io/hdf5_lzf.hpp"

#include <hdf5.h>

#include <cstring>
#include <optional>
#include <span>
#include <vector>

namespace residua {
namespace {

constexpr H5Z_filter_t lzf_filter = 32000;

using Bytes = std::vector<unsigned char>;

/// Nothing if the stream is damaged.
std::optional<Bytes> expand(std::span<const unsigned char> in) {
  Bytes out;
  out.reserve(2 * in.size());
  for (std::size_t at = 0; at < in.size();) {
    const std::size_t low = in[at] & 0x1FU;
    std::size_t length = in[at++] >> 5U;
    const std::size_t operands = length == 0 ? low + 1 : length == 7 ? 2 : 1;
    if (operands > in.size() - at) return {};
    if (length == 0) {
      const auto literal = in.subspan(at, operands);
      out.insert(out.end(), literal.begin(), literal.end());
    } else {
      if (length == 7) length += in[at];
      const std::size_t distance = 256 * low + in[at + operands - 1] + 1;
      if (distance > out.size()) return {};
      // Byte by byte, since a copy may overlap what it writes.
      for (std::size_t k = 0; k < length + 2; ++k) out.push_back(out[out.size() - distance]);
    }
    at += operands;
  }
  return out;
}

/// HDF5's filter protocol: replaces the buffer, and returns its length, or 0 for a failure. The
/// third parameter, where there is one, is the size of a chunk.
std::size_t filter(unsigned flags, std::size_t parameter_count, const unsigned* parameters,
                   std::size_t length, std::size_t* capacity, void** buffer) {
  if ((flags & H5Z_FLAG_REVERSE) == 0) return 0;
  const std::optional<Bytes> plain = expand({static_cast<const unsigned char*>(*buffer), length});
  if (!plain || (parameter_count > 2 && parameters[2] > plain->size())) return 0;
  void* replacement = H5allocate_memory(plain->size(), /*clear=*/false);
  if (!replacement) return 0;
  std::memcpy(replacement, plain->data(), plain->size());
  H5free_memory(*buffer);
  *buffer = replacement;
  return *capacity = plain->size();
}

}  // namespace

void register_lzf_reading() {
  static const H5Z_class2_t lzf{.version = H5Z_CLASS_T_VERS,
                                .id = lzf_filter,
                                .encoder_present = 0,
                                .decoder_present = 1,
                                .name = "lzf",
                                .can_apply = nullptr,
                                .set_local = nullptr,
                                .filter = filter};
  // h5py's own filter, in the same process, can also write.
  [[maybe_unused]] static const bool once =
      H5Zfilter_avail(lzf_filter) > 0 || H5Zregister(&lzf) >= 0;
}

}  // namespace residua
