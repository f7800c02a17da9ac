#include "io/hdf5_heaps.hpp"

#include <algorithm>
#include <cstring>

#include "io/bytes.hpp"

namespace residua {
namespace {

/// "GCOL", version 1 and three reserved bytes. The heap's size follows.
constexpr std::string_view heap_signature{"GCOL\1\0\0\0", 8};
/// Of a heap, and of each entry.
constexpr std::size_t heap_header_size = 16;

bool has_zeroed_entry(ByteCursor heap) {
  while (heap.rest().size() >= heap_header_size) {
    const std::uint64_t index = heap.number(2);
    heap.take(6);
    const std::uint64_t size = heap.number(8);
    if (index == 0) return size == 0;  // The free space, whose size counts its header.
    heap.take(std::min<std::uint64_t>((size + 7) / 8 * 8, heap.rest().size()));
  }
  return false;
}

}  // namespace

bool has_zeroed_heap(const Path& path) {
  if (file_size(path) > 64 << 20) return false;
  const SharedBytes bytes = map_file(path);
  const char* end = bytes.view.data() + bytes.view.size();
  ByteCursor file(bytes.view, path);
  while (const auto* start =
             static_cast<const char*>(::memmem(file.rest().data(), file.rest().size(),
                                               heap_signature.data(), heap_signature.size()))) {
    file.take(start - file.rest().data() + heap_signature.size());
    if (end - start < static_cast<std::ptrdiff_t>(heap_header_size)) break;
    const std::uint64_t size = file.number(8);
    if (has_zeroed_entry({file.rest().substr(0, size - heap_header_size), path})) return true;
  }
  return false;
}

}  // namespace residua
