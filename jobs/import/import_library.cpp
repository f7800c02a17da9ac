#include "jobs/import/import_library.hpp"

#include <algorithm>

#include "io/output_path.hpp"
#include "jobs/import/calibrated_request.hpp"
#include "jobs/import/gathered_runs.hpp"
#include "jobs/import/library_models.hpp"
#include "jobs/ranking/finer_inputs.hpp"
#include "jobs/ranking/library_file.hpp"

namespace residua {
namespace {

void require_truth_path(const ImportRequest& request, const LibraryInputs& inputs) {
  const auto refuse = [](std::string cause, std::string remedy) {
    return InputError(
        {.place = "--truth-out", .cause = std::move(cause), .remedy = std::move(remedy)});
  };
  if (!inputs.pdebench()) {
    throw refuse("only a PDEBench file holds true solutions, and the inputs are none",
                 "leave this flag out, and give your own solutions to `residua rank --truth`");
  }
  if (weakly_canonical(absolute(request.truth_out)) == weakly_canonical(absolute(request.out))) {
    throw refuse("is the same file as --out, and a library holds no true solution",
                 "give it another name");
  }
}

void require_output(const Path& out, const std::string& kind, const std::string& flag,
                    const ImportRequest& request) {
  std::vector<Path> inputs{request.inputs, request.problem_file, request.calibration_file};
  for (const ModelRequest& model : request.models) inputs.push_back(model.file);
  require_replaceable(
      {.path = out, .kind = kind, .is_forced = request.is_forced, .inputs = inputs, .flag = flag});
}

Value describe_source(const ModelRequest& model) {
  Value source = Value::Table{{"name", model.name}, {"file", model.file.string()}};
  if (!model.array.empty()) source["array"] = model.array;
  if (!model.axes.empty()) source["axes"] = Value::array_of(model.axes);
  if (model.initial_frame != 0) {
    source["initial_frame"] = model.initial_frame ? Value(*model.initial_frame) : Value("none");
  }
  return source;
}

void add_models(const ImportRequest& request, Provenance& provenance) {
  Value::Array models;
  for (const ModelRequest& model : request.models) {
    models.push_back(describe_source(model));
    if (std::ranges::count(provenance.inputs, model.file) == 0) {
      provenance.inputs.push_back(model.file);
    }
  }
  provenance.settings.set("source.models", models);
}

/// A PDEBench file has no checksum, since it can be a hundred times larger than the part that is
/// read.
Provenance provenance_of(const ImportRequest& request, const LibraryInputs& inputs,
                         const Value& attributes) {
  Provenance provenance{.kind = "library", .settings = attributes, .device = request.device};
  Value& settings = provenance.settings;
  settings.set("source.inputs", request.inputs.string());
  settings.set("source.cases",
               Value::Array{inputs.cases().range.first, inputs.cases().range.end()});
  if (const PdebenchFile* data = inputs.pdebench()) {
    settings.set("source.cell_stride", data->options().cell_stride);
    settings.set("source.frame_stride", data->options().frame_stride);
  } else if (!request.inputs.empty()) {
    provenance.inputs.push_back(request.inputs);
  }
  for (const auto& [name, array] : request.input_arrays)
    settings.set("source.arrays." + name, array);
  if (request.calibration) {
    settings.set("source.calibration", request.calibration_file.string());
    provenance.inputs.push_back(request.calibration_file);
  }
  add_models(request, provenance);
  return provenance;
}

/// With the library's own frames and units, as `TrueSolutions` reads them.
void write_truth(const LibraryInputs& inputs, int64_t frames, ResultWriter& out) {
  const PdebenchFile& data = *inputs.pdebench();
  const CaseRange samples = inputs.cases().range;
  for (int64_t row = 0; row < samples.count; ++row) {
    const Tensor whole = inputs.solution_units().to_physical(data.solution(samples.first + row));
    const Tensor solution = (data.is_stationary() ? whole : whole.slice(0, -frames)).unsqueeze(0);
    std::vector<int64_t> shape = solution.sizes().vec();
    shape.front() = samples.count;
    if (row == 0) out.reserve("truth", shape, solution.scalar_type());
    out.write_rows("truth", row, solution);
  }
}

/// What the library must know beyond its physics: the calibration, and where its inputs lie.
void add_data_attributes(const ImportRequest& request, const LibraryInputs& inputs,
                         at::IntArrayRef models_grid, Value& attributes,
                         std::vector<std::string>& notes) {
  const auto points = at::IntArrayRef(inputs.grid()).slice(0, count_space_axes(inputs.axes()));
  if (request.calibration) {
    const Value calibrated = request.calibration->library_attributes(points, notes);
    for (const auto& [key, value] : calibrated.as<Value::Table>()) {
      if (!request.settings.find(key)) attributes[key] = value;
    }
  }
  // A stationary library with `task_points` lifts its predictions to the inputs instead.
  const bool lifts =
      !inputs.has_time() && request.physics != "equation" && attributes.find("task_points");
  if (models_grid != inputs.grid() && inputs.has_fields() && !lifts) {
    attributes["input_points"] = input_points_of(points);
  }
}

LibraryReview review_draft(const AtomicFile& draft) {
  try {
    return review_library(LibraryFile(draft.temporary()));
  } catch (const InputError& error) {
    Fault fault = error.fault();
    fault.file = draft.target().string() + ", which was not written";
    throw InputError(fault);
  }
}

ImportOutcome import_runs(const ImportRequest& request, const Progress& progress) {
  const GatheredRuns runs = gather_runs(request, progress);
  Provenance provenance{.kind = "library", .settings = runs.attributes, .device = request.device};
  add_models(request, provenance);

  AtomicFile draft(request.out);
  ResultWriter library(draft.temporary(), provenance);
  write_library(runs.attributes, runs.cases, runs.models, library, ignore_progress);
  for (const auto& [axis, points] : runs.coordinates) library.write(axis, points);
  library.commit();
  const LibraryReview review = review_draft(draft);
  draft.commit();
  return {.cases = runs.cases.range, .notes = runs.notes, .review = review};
}

}  // namespace

ImportOutcome import_library(const ImportRequest& asked, const Progress& progress) {
  const bool writes_truth = !asked.truth_out.empty();
  require_output(asked.out, "library", "--out", asked);
  if (holds_runs(asked.models)) return import_runs(asked, progress);
  const ImportRequest request = with_calibration(asked);
  const LibraryInputs inputs(request);
  if (writes_truth) {
    require_truth_path(request, inputs);
    require_output(request.truth_out, "truth", "--truth-out", request);
  }
  ImportOutcome outcome{.cases = inputs.cases().range, .notes = inputs.notes()};
  const std::vector<LibraryModel> models = open_models(request, inputs, outcome.notes);
  const int64_t frames = models.at(0).frames;
  Value attributes = inputs.checked_attributes(frames);
  add_data_attributes(request, inputs, models.front().grid, attributes, outcome.notes);
  const Provenance provenance = provenance_of(request, inputs, attributes);

  AtomicFile draft(request.out);
  ResultWriter library(draft.temporary(), provenance);
  write_library(attributes, inputs.cases(), models, library, progress);
  library.commit();
  outcome.review = review_draft(draft);

  if (writes_truth) {
    ResultWriter truth(request.truth_out, {.kind = "truth", .settings = provenance.settings});
    write_truth(inputs, frames, truth);
    truth.commit();
  }
  draft.commit();
  return outcome;
}

ImportedArrays import_arrays(const ImportRequest& asked) {
  const ImportRequest request = with_calibration(asked);
  const LibraryInputs inputs(request);
  ImportedArrays imported{.notes = inputs.notes()};
  const std::vector<LibraryModel> models = open_models(request, inputs, imported.notes);
  LibraryArrays& arrays = imported.arrays;
  arrays.attributes = inputs.checked_attributes(models.at(0).frames);
  add_data_attributes(request, inputs, models.front().grid, arrays.attributes, imported.notes);
  const InputBatch all = inputs.read_all();
  arrays.inputs = {all.inputs.begin(), all.inputs.end()};
  for (const LibraryModel& model : models) arrays.models[model.name] = model.predict(all);
  return imported;
}

}  // namespace residua
