#include "jobs/ranking/rollouts/samples.hpp"

#include "io/digest.hpp"

namespace residua {

std::string checksum_of(const PdebenchFile& file, CaseRange samples) {
  Digest digest;
  for (const auto& [name, value] : file.attributes().as<Value::Table>()) {
    digest.add(name).add(describe(value));
  }
  for (int64_t sample = samples.first; sample < samples.end(); ++sample) {
    for (const auto& [name, value] : file.parameters(sample)) digest.add(name).add(value);
    digest.add(file.read(sample));
  }
  return digest.hex();
}

void SampleSet::feed(Task& task, const std::string& key) const {
  task.needs.insert(task.needs.end(), parts.begin(), parts.end());
  if (!released) return;
  task.settings[key] = Value::Table{
      {"first_sample", range.first}, {"samples", range.count}, {"checksum", released->checksum}};
}

SampleReader::SampleReader(SampleSet set, std::span<const Path> parts) : set_(std::move(set)) {
  const std::span<const Path> own = parts.first(set_.parts.size());
  paths_.assign(own.begin(), own.end());
  if (set_.released) paths_ = {set_.released->path};
}

const PdebenchFile& SampleReader::file(int64_t part) {
  if (!open_ || open_->path() != paths_.at(part)) {
    open_ = std::make_unique<PdebenchFile>(paths_.at(part), set_.options);
  }
  return *open_;
}

Trajectories SampleReader::trajectories() {
  constexpr double most_bytes = 1e9;
  kept_.resize(set_.range.count);
  const auto read = [this](int64_t index) {
    if (kept_.at(index).defined()) return kept_[index];
    const int64_t sample = set_.range.first + index;
    Tensor frames = file(sample / set_.per_file).read(sample % set_.per_file);
    if (static_cast<double>(frames.nbytes() * kept_.size()) < most_bytes) kept_[index] = frames;
    return frames;
  };
  return {.count = set_.range.count, .read = read};
}

void SampleReader::require_unchanged() const {
  if (!set_.released) return;
  const auto& [path, written, checksum] = *set_.released;
  if (last_write_time(path) == written) return;
  const PdebenchFile found(path, set_.options);
  if (found.samples() < set_.range.end() || checksum_of(found, set_.range) != checksum) {
    throw changed_input(path);
  }
}

SampleCounts::SampleCounts(const Settings& inputs)
    : training(inputs.integer("training", 900, {.min = 1, .max = 1e6})),
      validation(inputs.integer("validation", 100, {.min = 1, .max = 1e6})),
      evaluation(inputs.integer("evaluation", 99, {.min = 1, .max = 1e6})),
      seed(inputs.integer("seed", 0, non_negative)),
      per_task(inputs.integer("per_task", 50, {.min = 1, .max = 1e6})) {}

int64_t SampleCounts::of(SampleSplit split) const {
  if (split == SampleSplit::evaluation) return evaluation;
  return split == SampleSplit::training ? training : validation;
}

}  // namespace residua
