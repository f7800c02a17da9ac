#include "io/result_checksums.hpp"

#include <boost/hash2/xxhash.hpp>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <format>
#include <set>

#include "core/settings.hpp"
#include "io/hdf5_heaps.hpp"
#include "io/json.hpp"
#include "io/result_file.hpp"
#include "io/result_hash.hpp"

namespace residua {
namespace {

const std::string checksums_attribute = "checksums";

/// "/NAME" for each dataset, and "@NAME" for each attribute of the root.
std::vector<std::string> parts_of(const HighFive::File& file) {
  std::vector<std::string> parts;
  for (const std::string& name : file.listAttributeNames()) {
    if (name != checksums_attribute) parts.push_back("@" + name);
  }
  for (const std::string& name : dataset_names(file)) parts.push_back("/" + name);
  return parts;
}

std::string describe_part(const std::string& part) {
  return part.starts_with('@') ? "attribute `" + part.substr(1) + "`" : "dataset " + part;
}

/// Adds the entries of a block of a dataset, or of an attribute, as they are stored.
void add_entries(boost::hash2::xxhash_64& hasher, const auto& source,
                 const HighFive::DataType& type, std::size_t count) {
  if (!type.isVariableStr()) {
    const std::size_t size = count * type.getSize();
    const auto bytes = std::make_unique_for_overwrite<char[]>(size);
    source.read_raw(bytes.get(), type);
    return hasher.update(bytes.get(), size);
  }
  for (const std::string& text : variable_texts(source, type, count)) {
    hasher.update(text.c_str(), text.size() + 1);
  }
}

/// Of a part's type, shape and entries.
std::string checksum_of_part(const HighFive::File& file, const std::string& part) {
  constexpr int64_t block_entries = 1 << 17;
  if (part.starts_with("/timing/")) return "";
  boost::hash2::xxhash_64 hasher;
  const auto add_layout = [&](const HighFive::DataType& type, const HighFive::DataSpace& space) {
    const std::vector<std::size_t> extents = space.getDimensions();
    const std::vector<int64_t> shape(extents.begin(), extents.end());
    const std::string layout = std::format("{} {} {}", static_cast<int>(H5Tget_class(type.getId())),
                                           type.getSize(), describe(shape));
    hasher.update(layout.data(), layout.size());
    return shape;
  };
  if (part.starts_with('@')) {
    const HighFive::Attribute attribute = file.getAttribute(part.substr(1));
    const HighFive::DataType type = attribute.getDataType();
    add_entries(hasher, attribute, type,
                c10::multiply_integers(add_layout(type, attribute.getSpace())));
  } else {
    const HighFive::DataSet dataset = file.getDataSet(part);
    const HighFive::DataType type = dataset.getDataType();
    for_each_block(add_layout(type, dataset.getSpace()), block_entries, [&](const auto& block) {
      const std::size_t count = c10::multiply_integers(block.extents);
      if (block.extents.empty()) return add_entries(hasher, dataset, type, count);
      add_entries(hasher, hdf5_block(dataset, block), type, count);
    });
  }
  return std::format("{:016x}", hasher.result());
}

/// Differs between files, and whenever one is written to.
using FileVersion = std::array<int64_t, 5>;

FileVersion version_of(const HighFive::File& file) {
  void* descriptor = nullptr;
  struct stat status{};
  if (H5Fget_vfd_handle(file.getId(), H5P_DEFAULT, &descriptor) < 0 ||
      ::fstat(*static_cast<int*>(descriptor), &status) != 0) {
    throw std::runtime_error("cannot look at " + file.getName());
  }
  return {static_cast<int64_t>(status.st_dev), static_cast<int64_t>(status.st_ino), status.st_size,
          status.st_ctim.tv_sec, status.st_ctim.tv_nsec};
}

std::set<FileVersion>& found_whole() {
  static std::set<FileVersion> versions;
  return versions;
}

/// By part. Empty for a result from before they were stored.
Value::Table stored_checksums(const Hdf5Reader& reader) {
  const std::string text = Settings(reader.attributes()).text(checksums_attribute, "{}");
  return parse_json(text, reader.path()).as<Value::Table>();
}

std::optional<std::string> find_altered_part(const Hdf5Reader& reader, const HighFive::File& file) {
  std::string place = "its contents";
  try {
    if (!file.hasAttribute(checksums_attribute)) {
      return matches_result_hash(reader, file) ? std::nullopt : std::optional(place);
    }
    for (const auto& [part, checksum] : stored_checksums(reader)) {
      place = describe_part(part);
      if (Value(checksum_of_part(file, part)) != checksum) return place;
    }
    return std::nullopt;
  } catch (const std::exception&) {
    return place;
  }
}

std::optional<std::string> part_to_refuse(const Hdf5Reader& reader, const HighFive::File& file) {
  const Settings attributes(reader.attributes());
  const bool is_newer = attributes.integer("format_version", 1) > result_format_version;
  if (is_newer || is_editable_kind(attributes.text("kind", ""))) return std::nullopt;
  return altered_part(reader, file);
}

}  // namespace

bool is_editable_kind(const std::string& kind) { return kind == "library" || kind == "truth"; }

void store_checksums(HighFive::File& file) {
  Value::Table checksums;
  for (const std::string& part : parts_of(file)) {
    checksums.emplace_back(part, checksum_of_part(file, part));
  }
  file.createAttribute(checksums_attribute, to_json(checksums));
}

std::optional<std::string> altered_part(const Hdf5Reader& reader, const HighFive::File& file) {
  const FileVersion version = version_of(file);
  if (found_whole().contains(version)) return std::nullopt;
  std::optional<std::string> part = find_altered_part(reader, file);
  if (!part) found_whole().insert(version);
  return part;
}

std::optional<std::string> added_part(const Hdf5Reader& reader, const HighFive::File& file) {
  std::set<std::string> written;
  for (const auto& [part, checksum] : stored_checksums(reader)) written.insert(part);
  if (written.empty()) return std::nullopt;
  for (const std::string& part : parts_of(file)) {
    if (!written.contains(part)) return describe_part(part);
  }
  return std::nullopt;
}

void require_intact(const Hdf5Reader& reader, const HighFive::File& file) {
  std::optional<std::string> part;
  try {
    if (!file.hasAttribute("result_hash") || found_whole().contains(version_of(file))) return;
    part = has_zeroed_heap(reader.path()) ? "its attributes" : part_to_refuse(reader, file);
  } catch (const HighFive::Exception&) {
    part = "its attributes";
  }
  if (!part) return;
  throw InputError(
      {.file = reader.path(),
       .cause = "is damaged, or was edited: the stored hash does not match " + *part,
       .remedy = "restore it from a copy, or compute it again. To use a solution that you edited, "
                 "delete its attribute `result_hash`"});
}

}  // namespace residua
