#include "io/output_path.hpp"

#include <algorithm>
#include <format>
#include <fstream>
#include <iterator>
#include <optional>
#include <set>

#include "io/disk.hpp"
#include "io/output_records.hpp"
#include "io/result_file.hpp"

namespace residua {
namespace {

/// Why a file is not residua's to replace: the end of a sentence that begins with "it".
using Objection = std::optional<std::string>;

Path parent_of(const Path& path) { return absolute(path).parent_path(); }

/// An empty file, such as mktemp makes, holds nothing to lose.
bool is_vacant(const Path& path) { return !exists(path) || file_size(path) == 0; }

bool begins_with(const Path& file, const Path& start) {
  using Cursor = std::istreambuf_iterator<char>;
  std::ifstream whole(file, std::ios::binary);
  std::ifstream part(start, std::ios::binary);
  return std::mismatch(Cursor(part), Cursor(), Cursor(whole), Cursor()).first == Cursor();
}

Objection objection_to_result(const Output& out) {
  try {
    open_result(out.path, out.kind);
    const std::optional<std::string> part = edited_part(out.path);
    if (!part) return std::nullopt;
    return "has changed since residua wrote it: see " + *part;
  } catch (const InputError& other) {
    return other.fault().cause;
  }
}

Objection objection_to_plain_file(const Output& out, const OutputRecords& listed) {
  std::vector<OutputRecord> records;
  if (const auto attached = attached_record(out.path)) records.push_back(*attached);
  if (listed.contains(out.path.filename())) records.push_back(listed.at(out.path.filename()));
  if (records.empty()) return "is not known to be residua's own";
  const auto record = std::ranges::find(records, checksum(out.path), &OutputRecord::checksum);
  if (record == records.end()) return "has changed since residua wrote it";
  if (record->kind == out.kind) return std::nullopt;
  return std::format("is a {}, not a {}", record->kind, out.kind);
}

Objection objection_to(const Output& out, const OutputRecords& listed) {
  return is_hdf5(out.path) ? objection_to_result(out) : objection_to_plain_file(out, listed);
}

InputError refusal_to_replace(const Output& out, const std::string& objection) {
  return InputError(
      {.file = out.path,
       .cause = "would be replaced, and it " + objection,
       .remedy = std::format("give {} another name, or add --force to replace it", out.flag)});
}

void require_replaceable_by(const Output& out, const Path& draft, const OutputRecords& listed) {
  require_usable(out);
  if (out.is_forced || is_vacant(out.path)) return;
  if (file_size(out.path) == file_size(draft) && begins_with(out.path, draft)) return;
  if (const Objection objection = objection_to(out, listed))
    throw refusal_to_replace(out, *objection);
}

/// Clears away what killed commands left there.
Path prepared(const Output& out) {
  require_usable(out);
  remove_orphans(parent_of(out.path));
  return out.path;
}

Output file_in(Output folder, const Path& name) {
  folder.path /= name;
  return folder;
}

std::set<Path> names_in(const Path& folder) {
  std::set<Path> names;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    names.insert(entry.path().filename());
  }
  return names;
}

}  // namespace

void require_usable(const Output& out) {
  for (const Path& input : out.inputs) {
    if (std::error_code absent; !equivalent(out.path, input, absent)) continue;
    throw InputError({.file = out.path,
                      .cause = "is an input of this command, and would be replaced by its result",
                      .remedy = std::format(
                          "give {} another name; not even --force replaces an input", out.flag)});
  }
  require_writable(out.path);
}

bool require_replaceable(const Output& out) {
  require_usable(out);
  if (is_vacant(out.path)) return false;
  const Objection objection = objection_to(out, listed_records(parent_of(out.path)));
  if (objection && !out.is_forced) throw refusal_to_replace(out, *objection);
  return !objection;
}

PlainOutput::PlainOutput(Output out) : out_(std::move(out)), file_(prepared(out_)) {}

void PlainOutput::refuse_early() const {
  if (out_.is_forced || is_vacant(out_.path)) return;
  if (!begins_with(out_.path, temporary())) require_replaceable(out_);
}

void PlainOutput::commit() {
  const Path folder = parent_of(out_.path);
  OutputRecords listed = listed_records(folder);
  require_replaceable_by(out_, temporary(), listed);
  const OutputRecord record{.kind = out_.kind, .checksum = checksum(temporary())};
  const bool is_attached = attach_record(temporary(), record);
  file_.commit();
  if (is_attached) return;
  listed[out_.path.filename()] = record;
  list_records(folder, listed);
}

FolderOutput::FolderOutput(Output out) : out_(std::move(out)), drafts_(out_.path / out_.kind) {
  remove_orphans(out_.path);
  create_directory(drafts());
}

void FolderOutput::refuse_early() const {
  const OutputRecords listed = listed_records(out_.path);
  for (const Path& name : names_in(drafts())) {
    require_replaceable_by(file_in(out_, name), drafts() / name, listed);
  }
}

void FolderOutput::commit() {
  refuse_early();
  OutputRecords listed = listed_records(out_.path);
  const std::set<Path> names = names_in(drafts());
  for (const auto& [name, record] : OutputRecords(listed)) {
    if (record.kind != out_.kind || names.contains(name)) continue;
    const Output stale = file_in(out_, name);
    if (is_regular_file(stale.path) && !objection_to(stale, listed)) remove(stale.path);
    listed.erase(name);
  }
  for (const Path& name : names) {
    listed[name] = {.kind = out_.kind, .checksum = checksum(drafts() / name)};
    attach_record(drafts() / name, listed[name]);  // In case the list is never written.
    rename(drafts() / name, out_.path / name);
  }
  list_records(out_.path, listed);
}

}  // namespace residua
