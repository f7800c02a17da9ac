#include "jobs/training/resumable_run.hpp"

#include <format>

#include "io/disk.hpp"
#include "io/result_file.hpp"
#include "jobs/training/resume_compatibility.hpp"
#include "jobs/training/run_file.hpp"

namespace residua {
namespace {

Path checkpoint_beside(const Path& out) { return out.string() + ".checkpoint"; }

/// Whether the job can carry on from what it is going to replace.
bool carries_on_from(const TrainingJob& job, const Output& out) {
  if (!require_replaceable(out)) return false;
  try {
    require_same_or_shorter(job, open_result(out.path, out.kind));
    return true;
  } catch (const InputError&) {
    if (!out.is_forced) throw;
    return false;
  }
}

/// Empty for a file that is absent or empty.
std::string contents_of(const Path& path) {
  return exists(path) && file_size(path) > 0 ? checksum(path) : "";
}

/// `out`, or a free name beside it if another process has written there since it held `before`.
Path free_name(const Path& out, const std::string& before) {
  if (contents_of(out) == before) return out;
  Path name = out;
  for (int copy = 2; exists(name) && file_size(name) > 0; ++copy) {
    name.replace_filename(
        std::format("{}-{}{}", out.stem().string(), copy, out.extension().string()));
  }
  return name;
}

}  // namespace

std::optional<TrainingSummary> finished_before(const TrainingJob& job, const Path& path) {
  try {
    const Hdf5Reader result = open_result(path, "training");
    if (require_same_or_shorter(job, result) == ResumeCompatibility::shorter) return std::nullopt;
    return read_summary(result);
  } catch (const InputError&) {
    return std::nullopt;  // ResumableRun gives the reason, unless the path is free.
  }
}

bool is_checkpoint_of(const TrainingJob& job, const Path& path) {
  if (!exists(path)) return false;
  try {
    const Hdf5Reader checkpoint = open_result(path, "checkpoint");
    checkpoint.read_state("state");
    return require_same_or_shorter(job, checkpoint) == ResumeCompatibility::same;
  } catch (const InputError&) {
    return false;
  }
}

ResumableRun::ResumableRun(const TrainingJob& job, Output out) : job_(job), out_(out.path) {
  for (const Path& input : job.input_files()) out.inputs.push_back(input);
  if (carries_on_from(job, out)) start_ = out.path;
  out.path = checkpoint_beside(out_);
  out.kind = "checkpoint";
  if (carries_on_from(job, out)) start_ = out.path;
  if (start_) snapshot_ = read_snapshot(open_result(*start_, ""));
  remove_orphans(absolute(out_).parent_path());
  contents_ = contents_of(out_);
}

ResumableRun::Stored ResumableRun::finish(TrainingOptions options) const {
  options.start = snapshot_;
  options.save_checkpoint = checkpoint_writer(job_, checkpoint_beside(out_), options.device);
  Stored stored{.result = train(job_, options), .path = free_name(out_, contents_)};
  write_run(stored.path, stored.result, unchanged_inputs(job_));
  remove(checkpoint_beside(out_));
  return stored;
}

}  // namespace residua
