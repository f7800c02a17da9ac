#include "io/packed_array.hpp"

namespace residua {

PackedArray::PackedArray(SharedBytes bytes, Packing packing, const Path& path)
    : bytes_(std::move(bytes)), packing_(std::move(packing)) {
  const std::vector<int64_t>& shape = packing_.shape;
  std::vector<int64_t> sizes = shape;
  sizes.push_back(static_cast<int64_t>(c10::elementSize(packing_.type)));
  std::vector<int64_t> strides(sizes.size(), 1);
  int64_t span = sizes.back();
  for (std::size_t i = 0; i < shape.size(); ++i) {
    const std::size_t axis = packing_.is_column_major ? i : shape.size() - 1 - i;
    if (shape[axis] > std::ssize(bytes_.view) / span) {
      throw damaged(path, "it has too few numbers for the shape " + describe(shape));
    }
    strides[axis] = span;
    span *= shape[axis];
  }
  const std::string_view numbers = ByteCursor(bytes_.view, path).take(span);
  raw_ = at::from_blob(const_cast<char*>(numbers.data()), sizes, strides, at::kByte);
}

Tensor PackedArray::decode(const Tensor& raw) const {
  const Tensor ordered = packing_.is_big_endian ? raw.flip(-1) : raw;
  return ordered.clone(at::MemoryFormat::Contiguous).view(packing_.type).squeeze(-1);
}

}  // namespace residua
