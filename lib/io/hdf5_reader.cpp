#include "io/hdf5_reader.hpp"

#include <algorithm>
#include <map>
#include <numeric>

#include "io/file_format.hpp"
#include "io/hdf5_lzf.hpp"
#include "io/hdf5_support.hpp"
#include "io/result_checksums.hpp"

namespace residua {

struct Hdf5Reader::Handle {
  HighFive::File file;
  bool is_matlab = false;
  /// Those read by slices stay open, since a chunk cache ends with its dataset's handle.
  std::map<std::string, HighFive::DataSet> sliced{};
};

namespace {

using HighFive::DataTypeClass;

bool is_numeric(const HighFive::DataType& type) {
  // h5py stores booleans as an enumeration of FALSE and TRUE, which HDF5 converts to 0 and 1.
  if (type.getClass() == DataTypeClass::Enum) return H5Tget_nmembers(type.getId()) == 2;
  return type.getClass() == DataTypeClass::Float || type.getClass() == DataTypeClass::Integer;
}

bool is_object(const HighFive::File& file, const std::string& name, HighFive::ObjectType type) {
  try {
    return file.exist(name) && file.getObjectType(name) == type;
  } catch (const HighFive::Exception&) {
    return false;  // The name runs through a dataset, or is a link to nowhere.
  }
}

/// The name of a filter that a dataset needs and HDF5 lacks, or nothing.
std::string missing_filter(const HighFive::DataSet& dataset) {
  const HighFive::DataSetCreateProps layout = dataset.getCreatePropertyList();
  for (int i = 0; i < H5Pget_nfilters(layout.getId()); ++i) {
    std::string name(32, '\0');
    const H5Z_filter_t id = H5Pget_filter2(layout.getId(), i, nullptr, nullptr, nullptr,
                                           name.size(), name.data(), nullptr);
    if (H5Zfilter_avail(id) <= 0) return std::format("{} {}", id, name.c_str());
  }
  return "";
}

InputError absence(const Hdf5Reader& reader, const std::string& name) {
  const std::size_t slash = name.rfind('/');
  const std::string group = slash == std::string::npos ? "" : name.substr(0, slash);
  if (reader.has_group(group) && !reader.has_group(name) &&
      std::ranges::count(reader.members(group), name.substr(slash + 1)) > 0) {
    return reader.error(name, "is a link to a file or dataset that is not there",
                        "restore what it links to, or store the numbers in this file");
  }
  if (!name.empty() && reader.has_group(name)) {
    return reader.error(name, "is a group, as a struct or a sparse matrix is, and not an array",
                        "store a full array of numbers under this name");
  }
  return reader.error(name, "is missing", "add it to the file");
}

/// What `use` makes of a dataset, with every failure of HDF5 put as the file's fault.
template <class Use>
auto with_dataset(const Hdf5Reader& reader, const HighFive::File& file, const std::string& name,
                  Use use) {
  if (!reader.has_dataset(name)) throw absence(reader, name);
  try {
    return use(file.getDataSet(name));
  } catch (const HighFive::Exception& failure) {
    if (const std::string filter = missing_filter(file.getDataSet(name)); !filter.empty()) {
      throw reader.error(
          name,
          "needs the HDF5 filter " + filter.substr(0, filter.find_last_not_of(' ') + 1) +
              ", which is not installed",
          "write it with gzip or lzf, or set HDF5_PLUGIN_PATH to that filter's folder");
    }
    throw reader.error(name, std::string("cannot be read, and may be damaged: ") + failure.what(),
                       "copy or write the file again");
  }
}

Tensor read_numbers(const Hdf5Reader& reader, const std::string& name, const auto& source,
                    at::IntArrayRef shape, at::ScalarType type) {
  if (!reader.holds_numbers(name)) {
    throw reader.error(name, "does not hold real numbers", "store it as float32 or float64");
  }
  if (shape.empty() && source.getSpace().getElementCount() == 0) {
    throw reader.error(name, "holds no value", "store a number in it");
  }
  Tensor tensor = at::empty(shape, type);
  if (tensor.numel() > 0) source.read_raw(static_cast<char*>(tensor.data_ptr()), hdf5_type(type));
  return tensor;
}

/// All of `source`, as an array of that shape.
Tensor read_array(const Hdf5Reader& reader, const std::string& name, const auto& source,
                  std::vector<int64_t> shape, at::ScalarType type) {
  if (!reader.is_from_matlab(name)) return read_numbers(reader, name, source, shape, type);
  std::ranges::reverse(shape);
  std::vector<int64_t> reversal(shape.size());
  std::iota(reversal.rbegin(), reversal.rend(), 0);
  return read_numbers(reader, name, source, shape, type).permute(reversal).contiguous();
}

/// Where a dataset stores an axis of the array that it stands for.
int64_t stored_axis(const HighFive::DataSet& dataset, bool is_reversed, int64_t axis) {
  return is_reversed ? std::ssize(dataset.getDimensions()) - 1 - axis : axis;
}

/// `count` entries along an axis of the array that a dataset stands for, from `first`.
Tensor read_range(const Hdf5Reader& reader, const std::string& name,
                  const HighFive::DataSet& dataset, int64_t axis, int64_t first, int64_t count,
                  at::ScalarType type) {
  std::vector<int64_t> shape = reader.shape(name);
  if (axis >= std::ssize(shape) || first < 0 || count < 0 || first + count > shape[axis]) {
    throw std::out_of_range(std::format("{} entries from {} are not within axis {} of {} {}", count,
                                        first, axis, name, describe(shape)));
  }
  shape[axis] = count;
  const bool is_reversed = reader.is_from_matlab(name);
  std::vector<std::size_t> extents = dataset.getDimensions();
  std::vector<std::size_t> offsets(extents.size(), 0);
  offsets[stored_axis(dataset, is_reversed, axis)] = first;
  extents[stored_axis(dataset, is_reversed, axis)] = count;
  return read_array(reader, name, dataset.select(offsets, extents), shape, type);
}

/// A fixed length pads with zeros, or with spaces.
std::string unpadded(std::string text) {
  text.resize(std::min(text.find('\0'), text.size()));
  return text.substr(0, text.find_last_not_of(' ') + 1);
}

std::vector<std::string> read_text_entries(const HighFive::Attribute& attribute) {
  const HighFive::DataType type = attribute.getDataType();
  const std::size_t count = attribute.getSpace().getElementCount();
  std::vector<std::string> texts;
  if (type.isVariableStr()) {
    for (const std::string& text : variable_texts(attribute, type, count)) {
      texts.push_back(unpadded(text));
    }
    return texts;
  }
  const std::size_t width = type.getSize();
  std::string bytes(count * width, '\0');
  attribute.read_raw(bytes.data(), type);
  for (std::size_t i = 0; i < count; ++i) texts.push_back(unpadded(bytes.substr(i * width, width)));
  return texts;
}

template <class Number>
Value::Array read_number_entries(const HighFive::Attribute& attribute) {
  std::vector<Number> numbers(attribute.getSpace().getElementCount());
  attribute.read_raw(numbers.data());
  return Value::Array(numbers.begin(), numbers.end());
}

Value read_attribute(const HighFive::Attribute& attribute) {
  if (attribute.getSpace().getElementCount() == 0) return {};
  const DataTypeClass type = attribute.getDataType().getClass();
  Value::Array entries;
  if (type == DataTypeClass::Integer) entries = read_number_entries<int64_t>(attribute);
  if (type == DataTypeClass::Float) entries = read_number_entries<double>(attribute);
  if (type == DataTypeClass::String)
    entries = Value::array_of(read_text_entries(attribute)).as<Value::Array>();
  if (entries.empty()) return {};
  return entries.size() == 1 ? entries.front() : Value(entries);
}

Value attributes_of(const auto& object, const Path& path) {
  Value table = Value(Value::Table{}).written_at({.file = path});
  for (const std::string& name : object.listAttributeNames()) {
    Value value = read_attribute(object.getAttribute(name));
    if (!value.is_null()) table[name] = value.written_at({.file = path});
  }
  return table;
}

/// The path of the first scale attached to each axis, without its leading slash.
void read_scales(const HighFive::DataSet& dataset, std::vector<Hdf5Dimension>& dimensions) {
  const HighFive::Attribute list = dataset.getAttribute("DIMENSION_LIST");
  if (list.getSpace().getElementCount() != dimensions.size()) return;
  std::vector<hvl_t> references(dimensions.size());
  const hid_t type = H5Tvlen_create(H5T_STD_REF_OBJ);
  if (H5Aread(list.getId(), type, references.data()) >= 0) {
    for (std::size_t i = 0; i < references.size(); ++i) {
      std::string path(1024, '\0');
      if (references[i].len > 0 &&
          H5Rget_name(dataset.getId(), H5R_OBJECT, references[i].p, path.data(), path.size()) > 0) {
        dimensions[i].scale = unpadded(path.substr(1));
      }
    }
    H5Treclaim(type, list.getSpace().getId(), H5P_DEFAULT, references.data());
  }
  H5Tclose(type);
}

/// Room for the chunks that one index along `axis` touches.
HighFive::DataSetAccessProps slice_cache(const HighFive::DataSet& dataset, int64_t axis) {
  constexpr double most_bytes = 64 << 20;
  constexpr std::size_t slots = 10'007;
  HighFive::DataSetAccessProps access;
  const HighFive::DataSetCreateProps layout = dataset.getCreatePropertyList();
  if (H5Pget_layout(layout.getId()) != H5D_CHUNKED) return access;
  const std::vector<std::size_t> extents = dataset.getDimensions();
  std::vector<hsize_t> chunk(extents.size());
  H5Pget_chunk(layout.getId(), static_cast<int>(chunk.size()), chunk.data());
  auto bytes = static_cast<double>(dataset.getDataType().getSize());
  for (int64_t i = 0; i < std::ssize(extents); ++i) {
    const hsize_t chunks = i == axis ? 1 : (extents[i] + chunk[i] - 1) / chunk[i];
    bytes *= static_cast<double>(chunks * chunk[i]);
  }
  access.add(HighFive::Caching(slots, bytes <= most_bytes ? static_cast<std::size_t>(bytes) : 0));
  return access;
}

/// All that HDF5 says on failing to open a file, of which HighFive's exception keeps too little.
std::string opening_errors(const Path& path) {
  const HighFive::FileAccessProps access = hdf5_access();
  const hid_t file = H5Fopen(path.c_str(), H5F_ACC_RDONLY, access.getId());
  std::string errors;
  const H5E_walk2_t append = [](unsigned /*depth*/, const H5E_error2_t* error, void* text) {
    if (error->desc) static_cast<std::string*>(text)->append(error->desc).append("\n");
    return herr_t{0};
  };
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, append, &errors);
  if (file >= 0) H5Fclose(file);
  return errors;
}

bool has_matlab_header(const Path& path) { return first_bytes(path).starts_with("MATLAB 7.3"); }

Fault opening_fault(const Path& path) {
  const std::string errors = opening_errors(path);
  constexpr std::string_view whole_length = "stored_eof = ";
  if (const std::size_t at = errors.find(whole_length); at != std::string::npos) {
    return {.file = path,
            .cause = std::format("is cut short: it is truncated at byte {} of {}", file_size(path),
                                 std::stoull(errors.substr(at + whole_length.size()))),
            .remedy = "copy it again, whole, or write it again and close it"};
  }
  if (errors.find("already open for write") != std::string::npos) {
    return {.file = path,
            .cause = "is still being written, or its writer never closed it",
            .remedy = "close it; if the writer has died, run `h5clear -s` on it"};
  }
  if (is_hdf5(path) || has_matlab_header(path)) {
    return {.file = path,
            .cause = "begins as an HDF5 file, but is damaged or cut short",
            .remedy = "copy it again, whole, or write it again and close it"};
  }
  return wrong_format(path, first_bytes(path), "an HDF5 file",
                      "check the name, or write the file with h5py")
      .fault();
}

}  // namespace

bool is_hdf5(const Path& path) { return H5Fis_accessible(path.c_str(), hdf5_access().getId()) > 0; }

Hdf5Reader::Hdf5Reader(Path path) : path_(std::move(path)) {
  require_readable(path_);
  register_lzf_reading();
  try {
    handle_ =
        std::make_unique<Handle>(HighFive::File(path_, HighFive::File::ReadOnly, hdf5_access()));
    handle_->is_matlab = has_matlab_header(path_);
  } catch (const HighFive::Exception&) {
    throw InputError(opening_fault(path_));
  }
  require_intact(*this, handle_->file);
}

Hdf5Reader::Hdf5Reader(Hdf5Reader&&) noexcept = default;

Hdf5Reader::~Hdf5Reader() = default;

bool Hdf5Reader::is_from_matlab(const std::string& name) const {
  return handle_->is_matlab ||
         H5Aexists_by_name(handle_->file.getId(), name.c_str(), "MATLAB_class", H5P_DEFAULT) > 0;
}

bool Hdf5Reader::holds_numbers(const std::string& name) const {
  return with_dataset(*this, handle_->file, name, [&](const HighFive::DataSet& dataset) {
    if (!is_numeric(dataset.getDataType())) return false;
    if (!dataset.hasAttribute("MATLAB_class")) return true;
    return read_attribute(dataset.getAttribute("MATLAB_class")) != Value("char") &&
           !dataset.hasAttribute("MATLAB_empty") && !dataset.hasAttribute("MATLAB_object_decode");
  });
}

bool Hdf5Reader::has_dataset(const std::string& name) const {
  return is_object(handle_->file, name, HighFive::ObjectType::Dataset);
}

bool Hdf5Reader::has_group(const std::string& name) const {
  return name.empty() || is_object(handle_->file, name, HighFive::ObjectType::Group);
}

std::vector<std::string> Hdf5Reader::members(const std::string& group) const {
  if (!has_group(group)) {
    throw InputError({.file = path_,
                      .place = "group /" + group,
                      .cause = "is missing",
                      .remedy = "add it to the file"});
  }
  std::vector<std::string> names = handle_->file.getGroup("/" + group).listObjectNames();
  std::ranges::sort(names);
  return names;
}

std::vector<int64_t> Hdf5Reader::shape(const std::string& name) const {
  return with_dataset(*this, handle_->file, name, [&](const HighFive::DataSet& dataset) {
    const std::vector<std::size_t> extents = dataset.getDimensions();
    if (!is_from_matlab(name)) return std::vector<int64_t>(extents.begin(), extents.end());
    std::vector<int64_t> shown(extents.rbegin(), extents.rend());
    while (extents.size() == 2 && !shown.empty() && shown.back() == 1) shown.pop_back();
    return shown;
  });
}

Tensor Hdf5Reader::read(const std::string& name, at::ScalarType type) const {
  return with_dataset(*this, handle_->file, name, [&](const HighFive::DataSet& dataset) {
    return read_array(*this, name, dataset, shape(name), type);
  });
}

Tensor Hdf5Reader::read_rows(const std::string& name, int64_t first, int64_t count,
                             at::ScalarType type) const {
  return with_dataset(*this, handle_->file, name, [&](const HighFive::DataSet& dataset) {
    return read_range(*this, name, dataset, 0, first, count, type);
  });
}

Tensor Hdf5Reader::read_slice(const std::string& name, int64_t axis, int64_t index) const {
  return read_slices(name, axis, index, 1).squeeze(axis).to(at::kDouble);
}

Tensor Hdf5Reader::read_slices(const std::string& name, int64_t axis, int64_t first,
                               int64_t count) const {
  if (!handle_->sliced.contains(name)) {
    const auto cache =
        with_dataset(*this, handle_->file, name, [&](const HighFive::DataSet& dataset) {
          return slice_cache(dataset, stored_axis(dataset, is_from_matlab(name), axis));
        });
    handle_->sliced.emplace(name, handle_->file.getDataSet(name, cache));
  }
  return with_dataset(*this, handle_->file, name, [&](const HighFive::DataSet& dataset) {
    const bool is_single = stored_type(dataset) == at::kFloat;
    return read_range(*this, name, dataset, axis, first, count,
                      is_single ? at::kFloat : at::kDouble);
  });
}

std::vector<std::string> Hdf5Reader::read_texts(const std::string& name) const {
  return with_dataset(*this, handle_->file, name, [](const HighFive::DataSet& dataset) {
    auto texts = dataset.read<std::vector<std::string>>();
    for (std::string& text : texts) text.resize(std::min(text.find('\0'), text.size()));
    return texts;
  });
}

State Hdf5Reader::read_state(const std::string& group) const {
  const std::string folder = group + "/";
  State state;
  for (const std::string& member : members(group)) {
    const std::string name = folder + member;
    if (has_group(name)) {
      state.put(member, read_state(name));
      continue;
    }
    state.put(member, read(name, stored_type(handle_->file.getDataSet(name))));
  }
  return state;
}

Value Hdf5Reader::attributes() const { return attributes_of(handle_->file, path_); }

Value Hdf5Reader::attributes(const std::string& name) const {
  if (has_group(name)) return attributes_of(handle_->file.getGroup("/" + name), path_);
  return with_dataset(*this, handle_->file, name, [&](const HighFive::DataSet& dataset) {
    return attributes_of(dataset, path_);
  });
}

std::vector<Hdf5Dimension> Hdf5Reader::dimensions(const std::string& name) const {
  return with_dataset(*this, handle_->file, name, [&](const HighFive::DataSet& dataset) {
    std::vector<Hdf5Dimension> found(dataset.getDimensions().size());
    if (dataset.hasAttribute("DIMENSION_LIST")) read_scales(dataset, found);
    if (dataset.hasAttribute("DIMENSION_LABELS")) {
      const auto labels = read_text_entries(dataset.getAttribute("DIMENSION_LABELS"));
      for (std::size_t i = 0; i < std::min(labels.size(), found.size()); ++i) {
        found[i].label = labels[i];
      }
    }
    if (is_from_matlab(name)) std::ranges::reverse(found);
    found.resize(shape(name).size());
    return found;
  });
}

InputError Hdf5Reader::error(const std::string& name, std::string cause, std::string remedy) const {
  return InputError({.file = path_,
                     .place = "dataset /" + name,
                     .cause = std::move(cause),
                     .remedy = std::move(remedy)});
}

}  // namespace residua
