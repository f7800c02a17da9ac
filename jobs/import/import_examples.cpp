#include "jobs/import/import_examples.hpp"

#include "jobs/import/library_models.hpp"

namespace residua {
namespace {

/// As for `rank --truth`, it is the array `truth` or the only one.
void choose_solutions(ModelRequest& truth) {
  if (truth.values.defined()) return;
  const ArrayFile file = open_arrays(truth.file);
  if (truth.array.empty() && file.arrays.contains("truth")) truth.array = "truth";
  if (!file.arrays.contains("cases")) return;
  const StoredArray cases = file.choose("cases");
  for (int64_t row = 0; cases.shape.size() == 1 && row < cases.shape.front(); ++row) {
    if (cases.read_slice(0, row).item<double>() == static_cast<double>(row)) continue;
    throw cases.error("lists other cases than the first ones, in their order",
                      "store the solutions of consecutive cases without it, and say which they are "
                      "with --cases FIRST:END");
  }
}

}  // namespace

ImportedExamples import_examples(ImportRequest request) {
  request.is_for_calibration = true;
  ModelRequest& truth = request.models.at(0);
  choose_solutions(truth);
  const LibraryInputs inputs(request);
  ImportedExamples imported{.cases = inputs.cases().range, .notes = inputs.notes()};
  const LibraryModel solutions = open_solutions(truth, inputs);

  CaseStream cases = inputs.cases();
  cases.batch_size = cases.range.count;
  const InputBatch batch = cases.batch_from(cases.range.first);
  SolvedExamples& examples = imported.examples;
  examples = {.settings = inputs.checked_attributes(solutions.frames),
              .inputs = batch.inputs,
              .solutions = solutions.predict(batch)};
  if (const Value* numbers = request.settings.find("inputs")) {
    examples.settings["inputs"] = *numbers;
    for (const auto& [name, number] : numbers->as<Value::Table>()) examples.inputs.erase(name);
  }
  return imported;
}

}  // namespace residua
