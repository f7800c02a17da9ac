#include "jobs/import/unet_library.hpp"

#include <algorithm>

namespace residua {
namespace {

Unet load_network(const NamedUnet& unet, at::Device device) {
  try {
    return {unet.weights, device};
  } catch (const InputError& error) {
    Fault fault = error.fault();
    fault.file = unet.source;
    throw InputError(fault);
  }
}

std::string describe_channels(const UnetSizes& sizes) {
  return std::format("a {}D U-Net from {} channels to {}", sizes.dimensions, sizes.inputs,
                     sizes.outputs);
}

void require_poolable(const PdebenchFile& data) {
  const auto can_pool = [](int64_t count) { return count % unet_grid_multiple == 0; };
  if (!std::ranges::all_of(data.cells(), can_pool)) {
    throw InputError({.file = data.path(),
                      .cause = std::format(
                          "a cell stride of {} leaves the grid {}, but a U-Net needs multiples "
                          "of {}",
                          data.options().cell_stride, describe(data.cells()), unet_grid_multiple),
                      .remedy = "set `cell_stride` to the one that the network was trained with"});
  }
}

}  // namespace

Unet load_unet(const NamedUnet& unet, const UnetSizes& needed, at::Device device) {
  Unet network = load_network(unet, device);
  const std::string found = describe_channels(network.sizes());
  if (found == describe_channels(needed)) return network;
  throw InputError(
      {.file = unet.source,
       .cause = std::format("holds {}, but the data need {}", found, describe_channels(needed)),
       .remedy = "name a checkpoint that was trained on this kind of data"});
}

LibraryModel unet_model(const PdebenchFile& data, const NamedUnet& unet, at::Device device) {
  const UnetSizes needed{.dimensions = data.dimensions(),
                         .inputs = pdebench_history * data.fields(),
                         .outputs = data.fields()};
  std::shared_ptr<const Stepper> network;
  if (unet.substitute) {
    network =
        std::make_shared<OperatorStepper>(unet.substitute, pdebench_history, unet.weights, device);
  } else {
    network = std::make_shared<Unet>(load_unet(unet, needed, device));
  }
  require_poolable(data);
  const int64_t steps = data.frames() - pdebench_history;
  const auto predict = [&data, network, steps](const InputBatch& batch) {
    std::vector<Tensor> histories;
    for (int64_t sample = batch.range.first; sample < batch.range.end(); ++sample) {
      histories.push_back(data.read(sample).slice(0, 0, pdebench_history).clone());
    }
    const Tensor history = at::stack(histories).to(network->options());
    const Tensor frames = at::cat({history.slice(1, -1), network->rollout(history, steps)}, 1);
    return data.to_library_order(frames.cpu());
  };
  return {.name = unet.name,
          .frames = steps + 1,
          .validation_loss = unet.validation_loss,
          .predict = predict};
}

void write_unet_library(const PdebenchFile& data, CaseRange samples,
                        const std::vector<NamedUnet>& unets, at::Device device, ResultWriter& out,
                        const Progress& progress) {
  std::vector<LibraryModel> models;
  models.reserve(unets.size());
  for (const NamedUnet& unet : unets) models.push_back(unet_model(data, unet, device));
  const auto read = [&](int64_t sample) {
    CaseInputs inputs = data.parameters(sample);
    inputs["initial"] = data.input("initial", sample).to(at::kDouble);
    return inputs;
  };
  const int64_t batch = default_batch_size(c10::multiply_integers(data.cells()) * data.fields());
  write_library(data.attributes(), {.range = samples, .batch_size = batch, .read = read}, models,
                out, progress);
}

}  // namespace residua
