#pragma once
// How residua knows its own tables, pictures and reports again, which have no room for a mark.

#include <map>
#include <optional>
#include <string>

#include "io/files.hpp"

namespace residua {

/// What residua wrote under some name.
struct OutputRecord {
  std::string kind{};
  std::string checksum{};
};

/// Keeps a record in a file's extended attribute. Returns whether the file system has those.
bool attach_record(const Path& file, const OutputRecord& record);
std::optional<OutputRecord> attached_record(const Path& file);

/// The records in a folder's hidden list, by file name. Unlike attributes, they survive any copy.
using OutputRecords = std::map<std::string, OutputRecord>;

/// None, if the list is absent or damaged.
OutputRecords listed_records(const Path& folder);
void list_records(const Path& folder, const OutputRecords& records);

}  // namespace residua
