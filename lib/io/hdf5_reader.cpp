#include "io/hdf5_reader.hpp"

#include <algorithm>

#include "io/hdf5_support.hpp"

namespace residua {

struct Hdf5Reader::Handle {
  HighFive::File file;
};

namespace {

using HighFive::DataTypeClass;

bool is_numeric(const HighFive::DataType& type) {
  return type.getClass() == DataTypeClass::Float || type.getClass() == DataTypeClass::Integer;
}

bool is_object(const HighFive::File& file, const std::string& name, HighFive::ObjectType type) {
  try {
    return file.exist(name) && file.getObjectType(name) == type;
  } catch (const HighFive::Exception&) {
    return false;  // The name runs through a dataset, or is a link to nowhere.
  }
}

/// What `use` makes of a dataset, with every failure of HDF5 put as the file's fault.
template <class Use>
auto with_dataset(const Hdf5Reader& reader, const HighFive::File& file, const std::string& name,
                  Use use) {
  if (!reader.has_dataset(name)) throw reader.error(name, "is missing", "add it to the file");
  try {
    return use(file.getDataSet(name));
  } catch (const HighFive::Exception& failure) {
    throw reader.error(name, std::string("cannot be read: ") + failure.what(),
                       "write the file again, uncompressed or with gzip");
  }
}

Tensor read_numbers(const Hdf5Reader& reader, const std::string& name, const auto& source,
                    at::IntArrayRef shape, at::ScalarType type) {
  if (!is_numeric(source.getDataType())) {
    throw reader.error(name, "does not hold real numbers", "store it as float32 or float64");
  }
  Tensor tensor = at::empty(shape, type);
  if (tensor.numel() > 0) source.read_raw(static_cast<char*>(tensor.data_ptr()), hdf5_type(type));
  return tensor;
}

Value read_attribute(const HighFive::Attribute& attribute) {
  if (attribute.getSpace().getElementCount() != 1) return {};
  switch (attribute.getDataType().getClass()) {
    case DataTypeClass::Integer:
      return attribute.read<int64_t>();
    case DataTypeClass::Float:
      return attribute.read<double>();
    case DataTypeClass::String:
      return attribute.read<std::string>().c_str();  // A fixed length pads with zeros.
    default:
      return {};
  }
}

}  // namespace

Hdf5Reader::Hdf5Reader(Path path) : path_(std::move(path)) {
  require_readable(path_);
  try {
    handle_ =
        std::make_unique<Handle>(HighFive::File(path_, HighFive::File::ReadOnly, hdf5_access()));
  } catch (const HighFive::Exception&) {
    throw InputError({.file = path_,
                      .cause = "is not an HDF5 file, or is cut short",
                      .remedy = "check the name, and that the file was closed and copied whole"});
  }
}

Hdf5Reader::Hdf5Reader(Hdf5Reader&&) noexcept = default;

Hdf5Reader::~Hdf5Reader() = default;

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
  return with_dataset(*this, handle_->file, name, [](const HighFive::DataSet& dataset) {
    const std::vector<std::size_t> extents = dataset.getDimensions();
    return std::vector<int64_t>(extents.begin(), extents.end());
  });
}

Tensor Hdf5Reader::read(const std::string& name, at::ScalarType type) const {
  return with_dataset(*this, handle_->file, name, [&](const HighFive::DataSet& dataset) {
    return read_numbers(*this, name, dataset, shape(name), type);
  });
}

Tensor Hdf5Reader::read_rows(const std::string& name, int64_t first, int64_t count,
                             at::ScalarType type) const {
  std::vector<int64_t> extents = shape(name);
  if (extents.empty() || first < 0 || count < 0 || first + count > extents[0]) {
    throw std::out_of_range(std::format("{} rows from row {} are not within {} of shape {}", count,
                                        first, name, describe(extents)));
  }
  extents[0] = count;
  return with_dataset(*this, handle_->file, name, [&](const HighFive::DataSet& dataset) {
    return read_numbers(*this, name, hdf5_rows(dataset, first, count), extents, type);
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
    const HighFive::DataType stored = handle_->file.getDataSet(name).getDataType();
    const at::ScalarType real = stored.getSize() == sizeof(float) ? at::kFloat : at::kDouble;
    state.put(member, read(name, stored.getClass() == DataTypeClass::Integer ? at::kLong : real));
  }
  return state;
}

Value Hdf5Reader::attributes() const {
  Value table = Value(Value::Table{}).written_at({.file = path_});
  for (const std::string& name : handle_->file.listAttributeNames()) {
    Value value = read_attribute(handle_->file.getAttribute(name));
    if (!value.is_null()) table[name] = value.written_at({.file = path_});
  }
  return table;
}

InputError Hdf5Reader::error(const std::string& name, std::string cause, std::string remedy) const {
  return InputError({.file = path_,
                     .place = "dataset /" + name,
                     .cause = std::move(cause),
                     .remedy = std::move(remedy)});
}

}  // namespace residua
