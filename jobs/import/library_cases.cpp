#include "jobs/import/library_cases.hpp"

#include <algorithm>

namespace residua {

InputBatch CaseStream::batch_from(int64_t first) const {
  InputBatch batch{.range = {.first = first, .count = std::min(batch_size, range.end() - first)}};
  std::map<std::string, std::vector<Tensor>> entries;
  for (int64_t index = first; index < batch.range.end(); ++index) {
    for (const auto& [name, entry] : read(index)) entries[name].push_back(entry);
  }
  for (const auto& [name, list] : entries) batch.inputs[name] = at::stack(list);
  return batch;
}

int64_t default_batch_size(int64_t frame_values) {
  return std::clamp<int64_t>((1 << 17) / std::max<int64_t>(frame_values, 1), 1, 16);
}

void write_library(const Value& attributes, const CaseStream& cases,
                   const std::vector<LibraryModel>& models, ResultWriter& out,
                   const Progress& progress) {
  for (const auto& [key, value] : attributes.as<Value::Table>()) out.set_attribute(key, value);
  for (int64_t done = 0; done < cases.range.count; done += cases.batch_size) {
    const auto append = [&](const std::string& dataset, const Tensor& rows) {
      std::vector<int64_t> shape = rows.sizes().vec();
      shape.front() = cases.range.count;
      if (done == 0) out.reserve(dataset, shape, rows.scalar_type());
      out.write_rows(dataset, done, rows);
    };
    const InputBatch batch = cases.batch_from(cases.range.first + done);
    for (const auto& [name, rows] : batch.inputs) append("inputs/" + name, rows);
    int64_t predicted = done * std::ssize(models);
    for (const LibraryModel& model : models) {
      append("candidates/" + model.name, model.predict(batch));
      predicted += batch.range.count;
      progress(static_cast<double>(predicted) / static_cast<double>(cases.range.count) /
                   static_cast<double>(models.size()),
               model.name);
    }
  }
  for (const LibraryModel& model : models) {
    if (!model.validation_loss) continue;
    out.set_attribute("candidates/" + model.name, "validation_loss", *model.validation_loss);
  }
}

}  // namespace residua
