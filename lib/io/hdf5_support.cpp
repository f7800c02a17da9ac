#include "io/hdf5_support.hpp"

#include <algorithm>

namespace residua {

std::vector<std::string> dataset_names(const HighFive::File& file) {
  std::vector<std::string> names;
  const auto collect = [](hid_t /*root*/, const char* name, const H5O_info2_t* info, void* found) {
    if (info->type == H5O_TYPE_DATASET) {
      static_cast<std::vector<std::string>*>(found)->emplace_back(name);
    }
    return herr_t{0};
  };
  if (H5Ovisit3(file.getId(), H5_INDEX_NAME, H5_ITER_INC, collect, &names, H5O_INFO_BASIC) < 0) {
    throw HighFive::GroupException("the datasets cannot be listed");
  }
  std::ranges::sort(names);
  return names;
}

}  // namespace residua
