#pragma once

#include <optional>
#include <string>
#include <vector>

#include "jobs/import/library_cases.hpp"
#include "jobs/import/pdebench.hpp"
#include "operators/unet.hpp"

namespace residua {

struct NamedUnet {
  std::string name{};
  State weights{};
  std::optional<double> validation_loss{};
  /// The file that an error names.
  Path source{};
  /// The network of these weights, if that is no U-Net.
  std::shared_ptr<const OperatorNetwork> substitute{};
};

/// Throws InputError, naming its file, unless the weights are a U-Net's with the dimensions, inputs
/// and outputs of `needed`. Its width is free.
Unet load_unet(const NamedUnet& unet, const UnetSizes& needed, at::Device device);

/// A U-Net as a candidate: it is given a sample's first ten frames, in the file's own order of
/// axes, and then its own predictions. The library's frame 0 is the last one given. `data` must
/// outlive the result. Throws InputError if the network does not fit the data.
LibraryModel unet_model(const PdebenchFile& data, const NamedUnet& unet, at::Device device);

/// Writes the library of such candidates on some samples. The caller commits it.
void write_unet_library(const PdebenchFile& data, CaseRange samples,
                        const std::vector<NamedUnet>& unets, at::Device device, ResultWriter& out,
                        const Progress& progress);

}  // namespace residua
