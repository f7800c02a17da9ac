// The format: the length of a header in 8 bytes, the header as JSON, and then the numbers, in C
// order and with the least significant byte first.
#include "io/safetensors_file.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>

namespace residua {
namespace {

constexpr int header_length_bytes = 8;

const std::map<std::string, at::ScalarType> safetensors_types = {
    {"F16", at::kHalf},  {"BF16", at::kBFloat16}, {"F32", at::kFloat},  {"F64", at::kDouble},
    {"I8", at::kChar},   {"I16", at::kShort},     {"I32", at::kInt},    {"I64", at::kLong},
    {"U8", at::kByte},   {"U16", at::kUInt16},    {"U32", at::kUInt32}, {"U64", at::kUInt64},
    {"BOOL", at::kByte},
};

void add_tensor(const std::string& name, const nlohmann::json& entry, const SharedBytes& numbers,
                const Path& path, SafetensorsContents& contents) {
  const auto type = safetensors_types.find(entry.at("dtype").get<std::string>());
  const auto shape = entry.at("shape").get<std::vector<int64_t>>();
  const auto [first, end] = entry.at("data_offsets").get<std::array<std::uint64_t, 2>>();
  const std::string tensor = "the tensor `" + printable(name) + "`";
  if (first > end || end > numbers.view.size()) throw damaged(path, tensor + " runs past its end");
  if (type == safetensors_types.end() || std::ranges::any_of(shape, [](auto n) { return n < 1; })) {
    contents.others.insert(name);
    return;
  }
  const PackedArray array({numbers.view.substr(first, end - first), numbers.owner},
                          {.type = type->second, .shape = shape}, path);
  if (array.byte_count() != end - first) {
    throw damaged(path, tensor + " has too many numbers for the shape " + describe(shape));
  }
  contents.arrays.emplace(name, array);
}

}  // namespace

bool is_safetensors(std::string_view bytes) {
  using namespace std::string_view_literals;
  return bytes.size() > header_length_bytes && bytes.substr(4).starts_with("\0\0\0\0{"sv);
}

SafetensorsContents read_safetensors(const SharedBytes& bytes, const Path& path) {
  ByteCursor cursor(bytes.view, path);
  const std::string_view text = cursor.take(cursor.number(header_length_bytes));
  SafetensorsContents contents;
  try {
    const nlohmann::json header = nlohmann::json::parse(text);
    for (const auto& [name, entry] : header.items()) {
      if (name == "__metadata__") continue;
      add_tensor(name, entry, {cursor.rest(), bytes.owner}, path, contents);
    }
  } catch (const nlohmann::json::exception&) {
    throw damaged(path, "its safetensors header cannot be read");
  }
  return contents;
}

}  // namespace residua
