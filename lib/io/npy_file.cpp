// The format is that of NumPy's NEP 1: a mark, a version, and a Python dictionary as text.
#include "io/npy_file.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <map>

namespace residua {
namespace {

constexpr std::string_view npy_mark = "\x93NUMPY";
constexpr std::size_t most_npy_axes = 16;

const std::map<std::string_view, at::ScalarType> npy_types = {
    {"f2", at::kHalf},   {"f4", at::kFloat},  {"f8", at::kDouble}, {"i1", at::kChar},
    {"i2", at::kShort},  {"i4", at::kInt},    {"i8", at::kLong},   {"u1", at::kByte},
    {"u2", at::kUInt16}, {"u4", at::kUInt32}, {"u8", at::kUInt64}, {"b1", at::kByte},
};

/// The header's text without spaces, and with single quotes only.
std::string read_header(ByteCursor& cursor) {
  if (cursor.take(npy_mark.size()) != npy_mark) throw damaged(cursor.path(), "no .npy header");
  const std::uint64_t version = cursor.number(1);
  cursor.take(1);
  if (version < 1 || version > 3) {
    throw damaged(cursor.path(), std::format("the .npy version is {}, not 1 to 3", version));
  }
  std::string header(cursor.take(cursor.number(version == 1 ? 2 : 4)));
  std::erase_if(header, [](unsigned char c) { return std::isspace(c); });
  std::ranges::replace(header, '"', '\'');
  return header;
}

/// The header from a key's value onwards.
std::string_view value_of(std::string_view key, std::string_view header, const Path& path) {
  const std::string label = std::format("'{}':", key);
  const std::size_t at = header.find(label);
  if (at == std::string_view::npos) throw damaged(path, "the .npy header lacks " + label);
  return header.substr(at + label.size());
}

/// From "(6,9,64)" or "(6,)". Python 2 wrote "(6L,)".
std::vector<int64_t> parse_shape(std::string_view text, const Path& path) {
  const auto skip = [&](char letter) {
    const bool is_there = text.starts_with(letter);
    if (is_there) text.remove_prefix(1);
    return is_there;
  };
  std::vector<int64_t> shape;
  const bool opens = skip('(');
  while (!opens || !skip(')')) {
    int64_t extent = -1;
    const char* end = std::from_chars(text.data(), text.data() + text.size(), extent).ptr;
    if (!opens || extent < 0 || shape.size() == most_npy_axes) {
      throw damaged(path, "the .npy header has no valid shape");
    }
    shape.push_back(extent);
    text.remove_prefix(end - text.data());
    skip('L');
    skip(',');
  }
  return shape;
}

Fault type_fault(std::string_view description) {
  if (description.find('O') == 2) {
    return {.cause =
                "holds pickled Python objects, as NumPy saves a dictionary or arrays of "
                "unequal shapes",
            .remedy = "save one array of numbers, such as `np.stack(predictions)`"};
  }
  return {.cause = description.starts_with('[')
                       ? "holds records, not plain numbers"
                       : std::format("has the type {}', not that of floats of up to 64 bits or of "
                                     "integers",
                                     printable(description)),
          .remedy = "save real numbers, as float32 or float64"};
}

}  // namespace

bool is_npy(std::string_view bytes) { return bytes.starts_with(npy_mark); }

PackedArray read_npy(const SharedBytes& bytes, const Path& path, const std::string& place) {
  ByteCursor cursor(bytes.view, path);
  const std::string header = read_header(cursor);

  std::string_view description = value_of("descr", header, path);  // As "'<f4".
  description = description.substr(0, description.find('\'', 1));
  if (description.size() < 2 || !npy_types.contains(description.substr(2))) {
    Fault fault = type_fault(description);
    fault.file = path;
    fault.place = place;
    throw InputError(fault);
  }
  const Packing packing{
      .type = npy_types.at(description.substr(2)),
      .shape = parse_shape(value_of("shape", header, path), path),
      .is_big_endian = description[1] == '>',
      .is_column_major = value_of("fortran_order", header, path).starts_with("True")};
  if (std::ranges::count(packing.shape, 0) > 0) {
    throw InputError({.file = path,
                      .place = place,
                      .cause = "is empty: its shape is " + describe(packing.shape),
                      .remedy = "save the array once it is filled"});
  }

  PackedArray array({cursor.rest(), bytes.owner}, packing, path);
  if (is_npy(cursor.rest().substr(array.byte_count()))) {
    throw InputError({.file = path,
                      .place = place,
                      .cause = "holds several arrays, saved one after another",
                      .remedy = "join them with `np.concatenate`, and save that once"});
  }
  return array;
}

}  // namespace residua
