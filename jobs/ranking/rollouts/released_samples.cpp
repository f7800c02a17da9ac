#include "jobs/ranking/rollouts/released_samples.hpp"

#include <algorithm>
#include <format>
#include <map>

namespace residua {
namespace {

std::map<SampleSplit, CaseRange> splits_of(const PdebenchFile& file, const SampleCounts& counts) {
  const CaseRange held_out = file.held_out();
  const bool is_at_start = held_out.first == 0;
  const CaseRange rest{.first = is_at_start ? held_out.end() : 0,
                       .count = file.samples() - held_out.count};
  const int64_t evaluation = std::min(counts.evaluation, held_out.count);
  const int64_t validation = std::min(counts.validation, (rest.count + 9) / 10);
  return {{SampleSplit::evaluation,
           {.first = is_at_start ? 0 : held_out.end() - evaluation, .count = evaluation}},
          {SampleSplit::validation, {.first = rest.end() - validation, .count = validation}},
          {SampleSplit::training,
           {.first = rest.first, .count = std::min(counts.training, rest.count - validation)}}};
}

class ReleasedSource final : public SampleSource {
 public:
  ReleasedSource(const Path& path, const PdebenchOptions& options, const SampleCounts& counts)
      : file_(path, options),
        written_(last_write_time(path)),
        splits_(splits_of(file_, counts)),
        layout_{.attributes = file_.attributes(),
                .parameters = file_.parameters(file_.held_out().first),
                .cells = file_.cells(),
                .fields = file_.fields(),
                .frames = file_.frames()} {}

  const SampleLayout& layout() const override { return layout_; }
  int64_t count(SampleSplit split) const override { return splits_.at(split).count; }

  std::string summary() const override {
    const CaseRange range = splits_.at(SampleSplit::evaluation);
    return std::format(
        "data from the PDEBench file {}: held-out samples {} to {}, {} frames of {} "
        "cells",
        file_.path().filename().string(), range.first, range.end() - 1, layout_.frames,
        describe(layout_.cells));
  }

  SampleSet plan(SampleSplit split, Plan& /*plan*/) const override {
    const CaseRange range = splits_.at(split);
    if (range.count == 0) {
      throw InputError({.file = file_.path(),
                        .cause = std::format("its {} samples are too few to hold some out, to "
                                             "validate and to train",
                                             file_.samples()),
                        .remedy = "give at least 3, or name checkpoints in `pdebench.models`"});
    }
    if (!checksums_.contains(split)) checksums_[split] = checksum_of(file_, range);
    return {.range = range,
            .per_file = file_.samples(),
            .options = file_.options(),
            .released = ReleasedSamples{
                .path = file_.path(), .written = written_, .checksum = checksums_.at(split)}};
  }

 private:
  PdebenchFile file_;
  std::filesystem::file_time_type written_;
  std::map<SampleSplit, CaseRange> splits_;
  SampleLayout layout_;
  mutable std::map<SampleSplit, std::string> checksums_;
};

}  // namespace

std::unique_ptr<SampleSource> released_samples(const Path& path, const PdebenchOptions& options,
                                               const SampleCounts& counts) {
  return std::make_unique<ReleasedSource>(path, options, counts);
}

}  // namespace residua
