#include "io/hdf5_datasets.hpp"

#include "io/bytes.hpp"
#include "io/hdf5_support.hpp"

namespace residua {

std::map<std::string, at::ScalarType> numeric_datasets(const Hdf5Reader& reader) {
  const HighFive::File file(reader.path(), HighFive::File::ReadOnly, hdf5_access());
  std::vector<std::string> links;
  const auto collect = [](hid_t /*group*/, const char* name, const H5L_info2_t* /*info*/,
                          void* names) {
    static_cast<std::vector<std::string>*>(names)->emplace_back(name);
    return herr_t{0};
  };
  if (H5Lvisit2(file.getId(), H5_INDEX_NAME, H5_ITER_INC, collect, &links) < 0) {
    throw damaged(reader.path(), "its groups cannot be listed");
  }

  std::map<std::string, at::ScalarType> found;
  for (const std::string& name : links) {
    // MATLAB keeps the contents of cells and objects apart.
    if (name.starts_with("#refs#") || name.starts_with("#subsystem#")) continue;
    if (!reader.has_dataset(name) || !reader.holds_numbers(name)) continue;
    const HighFive::DataType type = file.getDataSet(name).getDataType();
    const bool is_real = type.getClass() == HighFive::DataTypeClass::Float;
    found[name] = is_real && type.getSize() <= sizeof(float) ? at::kFloat : at::kDouble;
  }
  return found;
}

}  // namespace residua
