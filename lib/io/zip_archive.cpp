// The records are those of PKWARE's APPNOTE.TXT, section 4.3.
#include "io/zip_archive.hpp"

#include <boost/beast/zlib/inflate_stream.hpp>
#include <boost/crc.hpp>

namespace residua {
namespace {

constexpr std::string_view member_mark = "PK\3\4";
constexpr std::string_view entry_mark = "PK\1\2";
constexpr std::string_view end_mark = "PK\5\6";
constexpr std::string_view wide_end_mark = "PK\6\6";
constexpr std::string_view locator_mark = "PK\6\7";
/// In place of a number that needs 64 bits.
constexpr std::uint64_t widened = 0xFFFFFFFF;
constexpr std::uint64_t stored = 0;
constexpr std::uint64_t deflated = 8;

void take_mark(ByteCursor& cursor, std::string_view mark) {
  if (cursor.take(mark.size()) != mark) throw damaged(cursor.path(), "a zip record is misplaced");
}

/// `packed` may run on past its stream.
SharedBytes inflate(std::string_view packed, std::uint64_t size, const Path& path) {
  namespace zlib = boost::beast::zlib;
  // Left unfilled, so that a false size costs no memory.
  const std::shared_ptr<char[]> bytes(new (std::nothrow) char[size + 1]);
  if (!bytes) throw damaged(path, std::format("a member of {} bytes cannot be held", size));
  zlib::z_params buffers;
  buffers.next_in = packed.data();
  buffers.avail_in = packed.size();
  buffers.next_out = bytes.get();
  buffers.avail_out = size + 1;
  boost::system::error_code outcome;
  zlib::inflate_stream().write(buffers, zlib::Flush::finish, outcome);
  if (outcome != zlib::error::end_of_stream || buffers.total_out != size) {
    throw damaged(path, "a member cannot be decompressed");
  }
  return {.view = {bytes.get(), size}, .owner = bytes};
}

}  // namespace

bool is_zip(std::string_view bytes) {
  return bytes.starts_with(member_mark) || bytes.starts_with(end_mark);
}

ZipArchive::ZipArchive(Path path) : path_(std::move(path)), file_(map_file(path_)) {
  ByteCursor directory = find_directory();
  while (!directory.rest().empty()) read_entry(directory);
}

ByteCursor ZipArchive::cursor_at(std::uint64_t offset) const {
  ByteCursor cursor(file_.view, path_);
  cursor.take(offset);
  return cursor;
}

ByteCursor ZipArchive::find_directory() const {
  constexpr std::size_t longest_end = 22 + 0xFFFF;
  constexpr std::size_t locator_size = 20;
  const std::size_t tail = file_.view.size() - std::min(file_.view.size(), longest_end);
  const std::size_t found = file_.view.substr(tail).rfind(end_mark);
  if (found == std::string_view::npos) throw damaged(path_, "its zip directory is missing");
  const std::size_t end = tail + found;

  ByteCursor record = cursor_at(end + 12);
  int width = 4;
  if (end >= locator_size && file_.view.substr(end - locator_size).starts_with(locator_mark)) {
    record = cursor_at(cursor_at(end - locator_size + 8).number(8));
    take_mark(record, wide_end_mark);
    record.take(36);
    width = 8;
  }
  const std::uint64_t size = record.number(width);
  return {cursor_at(record.number(width)).take(size), path_};
}

void ZipArchive::read_entry(ByteCursor& directory) {
  Entry entry;
  take_mark(directory, entry_mark);
  directory.take(6);  // Versions and flags.
  entry.method = directory.number(2);
  directory.take(4);  // Time and date.
  entry.checksum = directory.number(4);
  entry.packed_size = directory.number(4);
  entry.size = directory.number(4);
  const std::uint64_t name_size = directory.number(2);
  const std::uint64_t extras_size = directory.number(2);
  const std::uint64_t comment_size = directory.number(2);
  directory.take(8);  // Disk and attributes.
  entry.offset = directory.number(4);
  const std::string name(directory.take(name_size));
  ByteCursor extras(directory.take(extras_size), path_);
  directory.take(comment_size);

  constexpr std::uint64_t wide_numbers = 1;
  while (!extras.rest().empty()) {
    const std::uint64_t tag = extras.number(2);
    ByteCursor extra(extras.take(extras.number(2)), path_);
    for (std::uint64_t* number : {&entry.size, &entry.packed_size, &entry.offset}) {
      if (tag == wide_numbers && *number == widened) *number = extra.number(8);
    }
  }
  entries_[name] = entry;
}

std::vector<std::string> ZipArchive::names() const {
  std::vector<std::string> names;
  names.reserve(entries_.size());
  for (const auto& [name, entry] : entries_) names.push_back(name);
  return names;
}

SharedBytes ZipArchive::read(const std::string& name) const {
  if (!has(name)) throw damaged(path_, "it lacks the member " + printable(name));
  const Entry& entry = entries_.at(name);
  ByteCursor cursor = cursor_at(entry.offset);
  take_mark(cursor, member_mark);
  cursor.take(22);  // What the directory has said.
  const std::uint64_t name_size = cursor.number(2);
  cursor.take(name_size + cursor.number(2));

  const std::string_view onwards = cursor.rest();
  SharedBytes member{.view = cursor.take(entry.packed_size), .owner = file_.owner};
  constexpr std::uint64_t best_ratio = 1032;
  if (entry.method == deflated) {
    member = inflate(onwards, std::min(entry.size, best_ratio * entry.packed_size), path_);
  } else if (entry.method != stored) {
    throw InputError({.file = path_,
                      .place = printable(name),
                      .cause = std::format("is compressed by zip method {}", entry.method),
                      .remedy = "save it uncompressed, or deflated"});
  }
  boost::crc_32_type checksum;
  checksum.process_bytes(member.view.data(), member.view.size());
  // PyTorch can be told to leave checksums at zero.
  if (entry.checksum != 0 && entry.checksum != checksum.checksum()) {
    throw damaged(path_, "the checksum of " + printable(name) + " is wrong");
  }
  return member;
}

}  // namespace residua
