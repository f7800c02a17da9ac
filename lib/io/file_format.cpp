#include "io/file_format.hpp"

#include <algorithm>
#include <format>
#include <fstream>

namespace residua {
namespace {

struct KnownFormat {
  std::string_view signature;
  std::string_view name;
  std::string_view remedy{};
};

constexpr std::string_view save_as_utf8 = "save it as UTF-8; in Excel, choose \"CSV UTF-8\"";

constexpr KnownFormat known_formats[] = {
    {"MATLAB 5.0", "a MATLAB version 5 file (as from -v6, -v7 or SciPy)",
     "in MATLAB, load it and save it with `save('FILE.mat', '-v7.3')`; in Python, pass the arrays "
     "of `scipy.io.loadmat` to h5py"},
    {"MATLAB 7.3", "a MATLAB 7.3 file"},
    {"# Created by Octave", "Octave's own text format"},
    {"\x89HDF", "an HDF5 file"},
    {"CDF\x01", "a classic netCDF file", "convert it with `nccopy -k nc4`"},
    {"CDF\x02", "a classic netCDF file", "convert it with `nccopy -k nc4`"},
    {"CDF\x05", "a classic netCDF file", "convert it with `nccopy -k nc4`"},
    {"\x93NUMPY", "a NumPy .npy file"},
    {"PK\x03\x04", "a zip archive (such as .xlsx, .npz, .pt or .mph)"},
    {"\xD0\xCF\x11\xE0", "an old Office document (such as .xls)"},
    {"{\\rtf", "rich text"},
    {"PAR1", "a Parquet file"},
    {"\x1F\x8B", "compressed by gzip", "unpack it with `gunzip`"},
    {"\x80", "a Python pickle (which is never loaded)"},
    {"version https://git-lfs", "a Git LFS pointer", "fetch the data with `git lfs pull`"},
    {"\xFF\xFE", "UTF-16 text", save_as_utf8},
    {"\xFE\xFF", "UTF-16 text", save_as_utf8},
};

const KnownFormat* format_of(std::string_view bytes) {
  const auto* found = std::ranges::find_if(
      known_formats, [&](const KnownFormat& known) { return bytes.starts_with(known.signature); });
  return found == std::end(known_formats) ? nullptr : found;
}

}  // namespace

std::string first_bytes(const Path& path) {
  std::string bytes(128, '\0');
  std::ifstream file(path, std::ios::binary);
  file.read(bytes.data(), std::ssize(bytes));
  bytes.resize(file.gcount());
  return bytes;
}

InputError wrong_format(const Path& path, std::string_view bytes, const std::string& expected,
                        const std::string& remedy) {
  Fault fault{
      .file = path, .cause = bytes.empty() ? "is empty" : "is not " + expected, .remedy = remedy};
  if (const KnownFormat* known = format_of(bytes)) {
    fault.cause = std::format("is {}, not {}", known->name, expected);
    if (!known->remedy.empty()) fault.remedy = known->remedy;
  }
  return InputError(fault);
}

std::string read_user_text(const Path& path, const std::string& expected,
                           const std::string& remedy) {
  std::string text = read_text(path);
  if (format_of(text) || text.find('\0') != std::string::npos) {
    throw wrong_format(path, text, expected, remedy);
  }
  return text;
}

}  // namespace residua
