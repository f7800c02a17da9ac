#include "io/vtk_file.hpp"

#include <openssl/evp.h>

#include <bit>
#include <format>
#include <map>
#include <stdexcept>

#include "io/disk.hpp"

namespace residua {
namespace {

std::string xml_attribute(const std::string& text) {
  std::string escaped;
  for (const char c : text) {
    const bool is_special = std::string_view("&<>\"\t\n\r").find(c) != std::string_view::npos;
    escaped += is_special ? std::format("&#{};", static_cast<int>(c)) : std::string(1, c);
  }
  return escaped;
}

std::string vtk_opening(const char* type) {
  return std::format(
      "<?xml version=\"1.0\"?>\n"
      "<VTKFile type=\"{0}\" version=\"1.0\" byte_order=\"{1}\" header_type=\"UInt64\">\n<{0}>\n",
      type, std::endian::native == std::endian::little ? "LittleEndian" : "BigEndian");
}

int vtk_cell_type(const VtuLayout& layout) {
  static const std::map<std::pair<int, int64_t>, int> by_dimension_and_nodes = {
      {{0, 1}, 1},  {{1, 2}, 3},  {{1, 3}, 21}, {{2, 3}, 5},  {{2, 4}, 9},
      {{2, 6}, 22}, {{3, 4}, 10}, {{3, 8}, 12}, {{3, 10}, 24}};
  return by_dimension_and_nodes.at({layout.cell_dimension, layout.nodes_per_cell});
}

std::size_t base64_length(std::size_t bytes) { return (bytes + 2) / 3 * 4; }

}  // namespace

VtuWriter::VtuWriter(Path path, VtuLayout layout)
    : path_(std::move(path)), layout_(std::move(layout)), stream_(path_, std::ios::binary) {
  stream_ << vtk_opening("UnstructuredGrid");
  if (!layout_.constants.empty()) {
    stream_ << "<FieldData>\n";
    for (const auto& [name, value] : layout_.constants) {
      stream_ << std::format(
          "<DataArray type=\"Float64\" Name=\"{}\" NumberOfTuples=\"1\" format=\"ascii\">{}"
          "</DataArray>\n",
          xml_attribute(name), value);
    }
    stream_ << "</FieldData>\n";
  }
  stream_ << std::format("<Piece NumberOfPoints=\"{}\" NumberOfCells=\"{}\">\n", layout_.points,
                         layout_.cells);
  stream_ << std::format("<PointData Scalars=\"{}\">\n", xml_attribute(layout_.arrays.at(0).name));
  for (const auto& [name, components] : layout_.arrays) {
    std::string attributes = std::format(R"(type="Float64" Name="{}")", xml_attribute(name));
    if (components > 1) attributes += std::format(R"( NumberOfComponents="{}")", components);
    reserve(attributes, 8 * components * layout_.points);
  }
  stream_ << "</PointData>\n<Points>\n";
  reserve(R"(type="Float64" Name="Points" NumberOfComponents="3")", 24 * layout_.points);
  stream_ << "</Points>\n<Cells>\n";
  reserve(R"(type="Int64" Name="connectivity")", 8 * layout_.nodes_per_cell * layout_.cells);
  reserve(R"(type="Int64" Name="offsets")", 8 * layout_.cells);
  reserve(R"(type="UInt8" Name="types")", layout_.cells);
  stream_ << "</Cells>\n</Piece>\n</UnstructuredGrid>\n</VTKFile>\n";
  if (!stream_) throw write_failure(path_);
}

void VtuWriter::reserve(const std::string& attributes, int64_t bytes) {
  stream_ << "<DataArray " << attributes << " format=\"binary\">";
  // An array's text encodes its length in bytes, and then those bytes.
  const std::string length(reinterpret_cast<const char*>(&bytes), sizeof bytes);
  slots_.push_back({.next = stream_.tellp(), .missing_bytes = bytes, .unencoded = length});
  stream_.seekp(static_cast<std::streamoff>(base64_length(length.size() + bytes)), std::ios::cur);
  stream_ << "</DataArray>\n";
}

void VtuWriter::append(Slot& slot, const Tensor& values) {
  const Tensor packed = values.contiguous();
  slot.unencoded.append(static_cast<const char*>(packed.const_data_ptr()), packed.nbytes());
  slot.missing_bytes -= static_cast<int64_t>(packed.nbytes());
  // Three bytes make four characters, and only the last group may be short.
  const std::size_t held = slot.unencoded.size();
  const std::size_t ready = slot.missing_bytes == 0 ? held : held - held % 3;
  std::string text(base64_length(ready) + 1, '\0');
  const int written = EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()),
                                      reinterpret_cast<const unsigned char*>(slot.unencoded.data()),
                                      static_cast<int>(ready));
  slot.unencoded = slot.unencoded.substr(ready);
  if (!stream_.seekp(slot.next).write(text.data(), written)) throw write_failure(path_);
  slot.next += written;
}

void VtuWriter::add_points(const Tensor& places, const std::vector<Tensor>& arrays) {
  require_shape(places, {any_extent, 3}, "places");
  for (std::size_t k = 0; k < layout_.arrays.size(); ++k) {
    const auto& [name, components] = layout_.arrays[k];
    require_shape(arrays.at(k), {places.size(0), components}, name);
    append(slots_[k], arrays[k]);
  }
  append(slots_[layout_.arrays.size()], places);
}

void VtuWriter::add_cells(const Tensor& nodes) {
  require_shape(nodes, {any_extent, layout_.nodes_per_cell}, "nodes");
  const int64_t count = nodes.size(0);
  const std::size_t first = layout_.arrays.size() + 1;
  append(slots_[first], nodes);
  append(slots_[first + 1], (at::arange(count) + added_cells_ + 1) * layout_.nodes_per_cell);
  append(slots_[first + 2], at::full({count}, vtk_cell_type(layout_), at::kByte));
  added_cells_ += count;
}

void VtuWriter::close() {
  for (const Slot& slot : slots_) {
    if (slot.missing_bytes != 0) throw std::logic_error("a VTK file does not fill its layout");
  }
  stream_.close();
  if (!stream_) throw write_failure(path_);
}

std::string pvd_text(const std::vector<std::pair<double, std::string>>& frames) {
  std::string text = vtk_opening("Collection");
  for (const auto& [time, file] : frames) {
    text += std::format("<DataSet timestep=\"{}\" part=\"0\" file=\"{}\"/>\n", time,
                        xml_attribute(file));
  }
  return text + "</Collection>\n</VTKFile>\n";
}

}  // namespace residua
