#include "jobs/import/import_request.hpp"

namespace residua {

StoredArray array_of(const ModelRequest& model) {
  return model.values.defined() ? stored_tensor(model.values, model.file, "")
                                : open_arrays(model.file).choose(model.array);
}

}  // namespace residua
