#include "io/output_records.hpp"

#include <sys/xattr.h>

#include <algorithm>
#include <sstream>
#include <vector>

#include "io/digest.hpp"

namespace residua {
namespace {

constexpr const char* record_attribute = "user.residua.output";
/// A line for each file: KIND CHECKSUM NAME.
constexpr const char* record_list = ".residua-outputs";
/// Where release 0.1 listed a report's files, by name alone.
constexpr const char* report_list = ".written";

std::string encode_record(const OutputRecord& record) {
  return record.kind + " " + record.checksum;
}

std::istringstream lines_of_list(const Path& list) {
  std::error_code absent;
  return std::istringstream(is_regular_file(list, absent) ? read_text(list) : "");
}

/// None, unless the folder has that list of a report.
std::vector<Path> earlier_report(const Path& folder) {
  std::vector<Path> files;
  std::istringstream lines = lines_of_list(folder / report_list);
  for (std::string name; std::getline(lines, name);)
    files.push_back(folder / Path(name).filename());
  if (std::ranges::count(files, folder / "report.json") == 0) files.clear();
  return files;
}

}  // namespace

bool attach_record(const Path& file, const OutputRecord& record) {
  const std::string text = encode_record(record);
  return ::setxattr(file.c_str(), record_attribute, text.data(), text.size(), 0) == 0;
}

std::optional<OutputRecord> attached_record(const Path& file) {
  std::string text(256, ' ');
  if (::getxattr(file.c_str(), record_attribute, text.data(), text.size()) < 0) return std::nullopt;
  OutputRecord record;
  std::istringstream(text) >> record.kind >> record.checksum;
  return record;
}

OutputRecords listed_records(const Path& folder) {
  OutputRecords records;
  std::istringstream lines = lines_of_list(folder / record_list);
  OutputRecord record;
  for (std::string name;
       lines >> record.kind >> record.checksum && getline(lines.ignore(), name);) {
    records[Path(name).filename()] = record;
  }
  // If both lists exist, this one is newer, since `list_records` removes it.
  for (const Path& file : earlier_report(folder)) {
    // That list was written last, so a file that is newer has been edited.
    if (is_regular_file(file) && last_write_time(file) <= last_write_time(folder / report_list)) {
      records[file.filename()] = {.kind = "report", .checksum = checksum(file)};
    }
  }
  return records;
}

void list_records(const Path& folder, const OutputRecords& records) {
  std::string text;
  for (const auto& [name, record] : records) text += encode_record(record) + " " + name + "\n";
  write_text(folder / record_list, text);
  if (!earlier_report(folder).empty()) remove(folder / report_list);
}

}  // namespace residua
