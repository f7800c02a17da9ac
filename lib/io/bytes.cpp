#include "io/bytes.hpp"

#include <boost/nowide/utf/convert.hpp>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

namespace residua {

SharedBytes map_file(const Path& path) {
  require_readable(path);
  if (!is_regular_file(path)) {
    throw InputError(
        {.file = path, .cause = "is a pipe or a device", .remedy = "save its contents to a file"});
  }
  const std::size_t size = file_size(path);
  if (size == 0) return {};
  const int descriptor = ::open(path.c_str(), O_RDONLY);
  void* start = ::mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
  const int failure = errno;
  ::close(descriptor);
  if (start == MAP_FAILED) {
    throw std::system_error(failure, std::generic_category(), "cannot read " + path.string());
  }
  return {.view = {static_cast<const char*>(start), size},
          .owner = std::shared_ptr<void>(start, [size](void* bytes) { ::munmap(bytes, size); })};
}

InputError damaged(const Path& path, const std::string& detail) {
  return InputError({.file = path,
                     .cause = "is damaged or cut short: " + detail,
                     .remedy = "copy it again, whole, or save it again"});
}

std::string_view ByteCursor::take(std::uint64_t count) {
  if (count > rest_.size()) throw damaged(path_, "a record runs past its end");
  const std::string_view taken = rest_.substr(0, count);
  rest_.remove_prefix(count);
  return taken;
}

std::uint64_t ByteCursor::number(int width) {
  const std::string_view bytes = take(width);
  std::uint64_t value = 0;
  for (int i = width - 1; i >= 0; --i) value = value << 8U | static_cast<unsigned char>(bytes[i]);
  return value;
}

std::string_view ByteCursor::line() {
  const std::string_view text = take(rest_.find('\n'));
  take(1);
  return text;
}

std::string printable(std::string_view text) {
  constexpr std::size_t longest = 120;
  const std::string_view start = text.substr(0, longest);
  std::string shown =
      boost::nowide::utf::convert_string<char>(start.data(), start.data() + start.size());
  for (char& letter : shown) {
    if (static_cast<unsigned char>(letter) < ' ' || letter == '\x7f') letter = '?';
  }
  return text.size() > longest ? shown + "..." : shown;
}

}  // namespace residua
