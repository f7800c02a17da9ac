#include "jobs/import/library_models.hpp"

#include <algorithm>

#include "jobs/import/model_files.hpp"
#include "jobs/import/script_arguments.hpp"
#include "jobs/import/unet_library.hpp"

namespace residua {
namespace {

InputError model_error(const ModelRequest& request, std::string cause, std::string remedy) {
  return InputError({.file = request.file, .cause = std::move(cause), .remedy = std::move(remedy)});
}

std::vector<int64_t> grid_of(const ArrangedArray& array, const LibraryInputs& inputs) {
  return at::IntArrayRef(array.shape()).slice(inputs.has_time() ? 2 : 1).vec();
}

/// Nothing unless it has another resolution than the inputs. Where their size shows along its time
/// axis, swapped axes are the likelier cause, until the order has been stated.
std::optional<ArrangedArray> at_other_resolution(const StoredArray& stored,
                                                 const ModelRequest& request,
                                                 const LibraryInputs& inputs) {
  try {
    ArrangedArray array(stored, {request.name, request.axes}, inputs.axes(), {});
    const bool is_stated = !request.axes.empty() || std::ranges::count(stored.labels, "time") > 0;
    const auto leading = at::IntArrayRef(array.shape()).slice(1, inputs.has_time() ? 1 : 0);
    if (!is_stated && std::ranges::count(leading, inputs.grid().front()) > 0) return std::nullopt;
    if (is_other_resolution(grid_of(array, inputs), inputs.grid(),
                            count_space_axes(inputs.axes()))) {
      return array;
    }
  } catch (const InputError&) {  // NOLINT(bugprone-empty-catch)
    // The caller has a better message.
  }
  return std::nullopt;
}

ArrangedArray arranged(const StoredArray& stored, const ModelRequest& request,
                       const LibraryInputs& inputs) {
  try {
    return {stored, {request.name, request.axes}, inputs.axes(), inputs.grid()};
  } catch (const InputError& error) {
    if (!inputs.pdebench()) {
      if (inputs.grid().empty()) throw;
      if (const auto other = at_other_resolution(stored, request, inputs)) return *other;
      throw;
    }
    Fault fault = error.fault();
    fault.remedy += std::format(
        "; for another grid than that of a cell stride of {}, add --set "
        "cell_stride=N",
        inputs.pdebench()->options().cell_stride);
    throw InputError(fault);
  }
}

int64_t frames_of(const ArrangedArray& array, const LibraryInputs& inputs) {
  return inputs.has_time() ? array.shape()[1] : 0;
}

/// Predictions of all the input file's cases, or of the chosen ones.
LibraryModel array_model(const StoredArray& stored, const ModelRequest& request,
                         const LibraryInputs& inputs) {
  const ArrangedArray array = arranged(stored, request, inputs);
  const int64_t count = array.shape().front();
  const CaseRange chosen = inputs.cases().range;
  if (count != inputs.stored_cases() && count != chosen.count) {
    std::string cause = std::format("has {} cases, but {} has {}", count, inputs.path().string(),
                                    inputs.stored_cases());
    if (chosen.count != inputs.stored_cases()) {
      cause += std::format(", of which {} are chosen", chosen.count);
    }
    std::string remedy =
        "predict the inputs' cases, in their order, or say which of them these are with --cases "
        "FIRST:END";
    if (std::ranges::count(stored.shape, chosen.count) > 0) {
      remedy += std::format("; if the cases lie along another axis of {}, add --axes {}=AXES",
                            describe(stored.shape), request.name);
    }
    throw stored.error(cause, remedy);
  }
  const int64_t skipped = count == inputs.stored_cases() ? 0 : chosen.first;
  const auto predict = [array, skipped](const InputBatch& batch) {
    return array.read(batch.range.first - skipped, batch.range.count);
  };
  return {.name = request.name,
          .frames = frames_of(array, inputs),
          .grid = grid_of(array, inputs),
          .validation_loss = stored.validation_loss,
          .predict = predict};
}

/// An optional input that was left out is zero.
Tensor input_or_zero(const std::string& name, const InputBatch& batch,
                     const LibraryInputs& inputs) {
  if (batch.inputs.contains(name)) return batch.inputs.at(name);
  std::vector<int64_t> shape = std::ranges::find(inputs.layouts(), name, &InputLayout::name)->shape;
  shape.insert(shape.begin(), batch.range.count);
  return at::zeros(shape, at::kDouble);
}

LibraryModel script_model(const ModelRequest& request, const LibraryInputs& inputs,
                          at::Device device, std::vector<std::string>& notes) {
  const auto program = std::make_shared<const ScriptModel>(request.file, device);
  const auto bound = bind_arguments(program->arguments(), names_of(inputs.layouts()), request.file);
  for (const auto& [argument, input] : bound) {
    if (argument == input) continue;
    notes.push_back(
        std::format("`{}` is given {} as `{}`, by position", request.name, input, argument));
  }
  const auto run = [program, bound, request, &inputs](const InputBatch& calibrated) {
    const InputBatch batch = inputs.is_calibrated()
                                 ? inputs.uncalibrated_cases().batch_from(calibrated.range.first)
                                 : calibrated;
    std::map<std::string, Tensor> arguments;
    for (const auto& [argument, input] : bound) {
      arguments[argument] = input_or_zero(input, batch, inputs);
    }
    const Tensor result = program->forward(arguments);
    return arranged(stored_tensor(result, request.file, "its result"), request, inputs);
  };

  const CaseStream& cases = inputs.cases();
  const ArrangedArray first = run(cases.batch_from(cases.range.first));
  const int64_t frames = frames_of(first, inputs);
  const std::vector<int64_t> grid = grid_of(first, inputs);
  const auto predict = [run, frames, grid, &inputs](const InputBatch& batch) {
    const ArrangedArray result = run(batch);
    if (result.shape().front() != batch.range.count || frames_of(result, inputs) != frames ||
        grid_of(result, inputs) != grid) {
      throw result.stored().error(
          std::format("shape is {} for a batch of {} cases", describe(result.stored().shape),
                      batch.range.count),
          "return one prediction for each case, always with the same frames; or try --batch 1");
    }
    return result.read(0, batch.range.count);
  };
  return {.name = request.name, .frames = frames, .grid = grid, .predict = predict};
}

LibraryModel checkpoint_model(const ModelRequest& request, const LibraryInputs& inputs,
                              at::Device device) {
  const TorchCheckpoint checkpoint = read_torch_checkpoint(request.file);
  if (!inputs.pdebench()) {
    throw model_error(request, "is a PDEBench U-Net, which needs ten frames of each case",
                      "name a PDEBench file as --inputs, or save the network's predictions");
  }
  if (inputs.pdebench()->is_stationary()) {
    throw model_error(request, "is a PDEBench U-Net, and these are run on trajectories only",
                      "save the network's predictions");
  }
  LibraryModel model =
      unet_model(*inputs.pdebench(),
                 {request.name, checkpoint.weights, checkpoint.loss, request.file}, device);
  model.grid = inputs.grid();
  return model;
}

LibraryModel in_units(LibraryModel model, StoredUnits units) {
  model.predict = [stored = model.predict, units](const InputBatch& batch) {
    return units.to_physical(stored(batch));
  };
  return model;
}

bool has_tensor(const TorchContents& contents, std::string_view ending) {
  return std::ranges::any_of(contents.tensors,
                             [&](const auto& entry) { return entry.first.ends_with(ending); });
}

/// In the equation's units, without the frames before the one that stands for `initial`, or with
/// `initial` before them all.
LibraryModel from_initial(LibraryModel model, const ModelRequest& request,
                          const LibraryInputs& inputs) {
  model = in_units(model, inputs.solution_units());
  if (request.initial_frame == 0) return model;
  if (model.frames == 0 || request.initial_frame >= model.frames - 1) {
    throw model_error(request,
                      model.frames == 0 ? "is stationary, so it has no frames"
                                        : std::format("has {} frames, so none follows frame {}",
                                                      model.frames, *request.initial_frame),
                      "correct --initial-frame");
  }
  model.frames -= request.initial_frame.value_or(-1);
  std::optional<GridChange> change;
  if (model.grid != inputs.grid()) change = inputs.grid_change(inputs.grid(), model.grid);
  model.predict = [stored = model.predict, first = request.initial_frame,
                   change](const InputBatch& batch) {
    const Tensor frames = stored(batch);
    if (first) return frames.slice(1, first);
    if (!batch.inputs.contains("initial")) {
      throw InputError({.place = "--initial-frame",
                        .cause = "`none` puts `initial` first, but the inputs lack it",
                        .remedy = "store `initial` in the file that --inputs names"});
    }
    const Tensor initial = batch.inputs.at("initial").unsqueeze(1);
    return at::cat({(change ? (*change)(initial) : initial).to(frames.dtype()), frames}, 1);
  };
  return model;
}

LibraryModel open_model(const ModelRequest& request, const LibraryInputs& inputs, at::Device device,
                        ModelFiles& files, std::vector<std::string>& notes) {
  if (request.values.defined()) return open_solutions(request, inputs);
  const std::string export_it =
      "save its predictions, or pass the model itself to `residua.rank` in Python; TorchScript, "
      "from `torch.jit.script(model).save(FILE)`, is read too";
  const auto from_arrays = [&](const ArrayFile& file) {
    const auto is_weight = [](const std::string& name) { return name.ends_with(".weight"); };
    if (request.array.empty() && std::ranges::any_of(file.names(), is_weight)) {
      throw model_error(request, "holds a network's weights but not its code", export_it);
    }
    return from_initial(array_model(file.choose(request.array), request, inputs), request, inputs);
  };
  const TorchFormat format = files.format(request.file);
  if (format == TorchFormat::none) return from_arrays(files.arrays(request.file));
  if (format == TorchFormat::exported) {
    throw model_error(request, "is a torch.export archive, which LibTorch cannot run", export_it);
  }
  if (format == TorchFormat::script) {
    if (request.array.empty()) {
      return from_initial(script_model(request, inputs, device, notes), request, inputs);
    }
    throw model_error(request, "is a TorchScript program, not arrays",
                      "leave out `:" + request.array + "`");
  }
  const TorchContents& contents = files.torch_contents(request.file);
  if (request.array.empty() && has_tensor(contents, "encoder1.enc1conv1.weight")) {
    return in_units(checkpoint_model(request, inputs, device), inputs.solution_units());
  }
  if (request.array.empty() && has_tensor(contents, "weight")) {
    throw model_error(request,
                      "holds a network's weights but not its code, and is not PDEBench's U-Net",
                      export_it);
  }
  return from_arrays(files.arrays(request.file));
}

LibraryModel final_frame_of(LibraryModel model) {
  model.frames = 1;
  model.predict = [whole = model.predict](const InputBatch& batch) {
    return whole(batch).slice(1, -1);
  };
  return model;
}

/// The file's own frames are `duration` apart, so other frames would be taken for other times.
void require_pdebench_frames(const LibraryModel& model, const ModelRequest& request,
                             const PdebenchFile& data) {
  if (data.is_stationary()) return;
  const int64_t needed = data.frames() - pdebench_history + 1;
  if (model.frames == needed || model.frames == 1) return;
  throw model_error(
      request,
      std::format("`{}` has {} frames, but {} has {} from `initial` on", model.name, model.frames,
                  data.path().string(), needed),
      std::format("add --initial-frame {0}={1} if they include the history, --initial-frame "
                  "{0}=none if they begin after it, --set frame_stride=N if it is not {2}, or "
                  "--final-frame",
                  model.name, pdebench_history - 1, data.options().frame_stride));
}

void require_same_frames(const LibraryModel& one, const LibraryModel& other) {
  if (one.frames == other.frames) return;
  const LibraryModel& shorter = one.frames < other.frames ? one : other;
  std::string remedy = "export the same frames of every model, or add --final-frame";
  if (std::abs(one.frames - other.frames) == 1) {
    remedy += std::format("; if `{0}` lacks frame 0, add --initial-frame {0}=none", shorter.name);
  }
  throw InputError({.cause = std::format("the models' frames differ: `{}` has {}, and `{}` has {}",
                                         one.name, one.frames, other.name, other.frames),
                    .remedy = remedy});
}

/// Every model has a value at the points of the coarsest grid, and none is judged between them.
void bring_to_one_grid(std::vector<LibraryModel>& models, const LibraryInputs& inputs,
                       std::vector<std::string>& notes) {
  std::vector<int64_t> common = inputs.grid();
  for (const LibraryModel& model : models) common = coarser_of(common, model.grid);
  for (LibraryModel& model : models) {
    if (model.grid == common) continue;
    const GridChange change = inputs.grid_change(model.grid, common);
    notes.push_back(std::format("`{}` is taken from {} to the coarsest grid, {}, {}", model.name,
                                describe(model.grid), describe(common), change.description()));
    model.grid = common;
    model.predict = [own = model.predict, change](const InputBatch& batch) {
      return change(own(batch));
    };
  }
}

}  // namespace

LibraryModel open_solutions(const ModelRequest& request, const LibraryInputs& inputs) {
  LibraryModel model =
      from_initial(array_model(array_of(request), request, inputs), request, inputs);
  if (inputs.pdebench()) require_pdebench_frames(model, request, *inputs.pdebench());
  return model;
}

std::vector<LibraryModel> open_models(const ImportRequest& request, const LibraryInputs& inputs,
                                      std::vector<std::string>& notes) {
  if (request.keeps_final_frame_only && !inputs.has_time()) {
    throw InputError({.place = "--final-frame",
                      .cause = request.physics + " is stationary, so it has no frames",
                      .remedy = "leave this flag out"});
  }
  ModelFiles files;
  std::vector<LibraryModel> models;
  for (const ModelRequest& each : request.models) {
    LibraryModel& model =
        models.emplace_back(open_model(each, inputs, request.device, files, notes));
    if (request.keeps_final_frame_only) model = final_frame_of(model);
    if (inputs.pdebench()) require_pdebench_frames(model, each, *inputs.pdebench());
    require_same_frames(models.front(), model);
  }
  bring_to_one_grid(models, inputs, notes);
  return models;
}

}  // namespace residua
