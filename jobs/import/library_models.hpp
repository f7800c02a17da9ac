#pragma once

#include <string>
#include <vector>

#include "jobs/import/library_inputs.hpp"

namespace residua {

/// The requested models, each told by its file's contents: predictions, a TorchScript program or a
/// U-Net checkpoint. All have the same frames, the equation's units, and the coarsest of their own
/// and the inputs' grids. A program is tried on the first batch. `inputs` must outlive the result.
/// Adds to `notes`, and throws InputError.
std::vector<LibraryModel> open_models(const ImportRequest& request, const LibraryInputs& inputs,
                                      std::vector<std::string>& notes);

/// True solutions, which are stored like predictions, on their own grid. Throws InputError.
LibraryModel open_solutions(const ModelRequest& request, const LibraryInputs& inputs);

}  // namespace residua
