#include "jobs/study/worker.hpp"

#include <c10/util/ScopeExit.h>

#include "core/stop.hpp"
#include "dispatch/signals.hpp"
#include "jobs/study/execute.hpp"

namespace residua {
namespace {

/// As long as NFS may deny by default that another machine's new file exists.
constexpr double late_file_seconds = 60;

std::filesystem::file_time_type written_at(const Path& file) {
  std::error_code absent;
  return std::filesystem::last_write_time(file, absent);
}

}  // namespace

Worker::Worker(const Plan& plan, const StudyFolder& folder, at::Device device, Options options)
    : plan_(plan),
      folder_(folder),
      device_(device),
      options_(std::move(options)),
      attempts_(folder.root()) {}

std::string Worker::perform(TaskIndex task, const Progress& progress) {
  try {
    return attempt(task, progress);
  } catch (const std::system_error& failure) {
    // A task that is merely too large for the disk must not hold up the others.
    if (is_out_of_space(failure) && is_full(folder_.result(plan_.id(task)).parent_path())) {
      found_disk_full_ = true;
      request_stop();
    }
    throw;
  }
}

std::string Worker::attempt(TaskIndex task, const Progress& progress) {
  const std::string& id = plan_.id(task);
  const std::string checkpoint = folder_.checkpoint_hash(id);
  const auto entry = options_.crashed.find(task);
  const bool has_crashed_before =
      entry != options_.crashed.end() && entry->second.checkpoint == checkpoint;
  const std::optional<std::string> other =
      attempts_.begin(id, {.run = options_.run,
                           .is_alone = has_crashed_before || options_.ranks == 1,
                           .checkpoint = checkpoint,
                           .memory_kills = memory_kills()});
  if (other) throw Postponed(*other + " is at work on it");
  const auto ending = c10::make_scope_exit([&] { attempts_.end(id, options_.run); });
  const SignalNotes notes(attempts_.file(id));

  // Whether a calibrated result counts is for `execute` to say.
  if (!plan_.tasks()[task].calibration && folder_.status(id).is_finished()) {
    return std::string(found_finished);
  }
  if (has_crashed_before && entry->second.policy.action == RetryPolicy::Action::set_aside) {
    folder_.store_failure(id, entry->second.policy.cause);
    throw std::runtime_error(entry->second.policy.cause);
  }
  folder_.forget_failure(id);
  std::string remark = compute(task, has_crashed_before && options_.ranks > 1, progress);
  attempts_.forget_crashes(id);
  return remark;
}

std::string Worker::compute(TaskIndex task, bool is_isolated, const Progress& progress) const {
  const Task& planned = plan_.tasks()[task];
  const auto await = [&](TaskIndex need) {
    await_file(folder_.result(plan_.id(need)), late_file_seconds);
  };
  std::ranges::for_each(planned.needs, await);
  if (planned.head_start) await(*planned.head_start);

  const Path checkpoint = folder_.checkpoint(plan_.id(task));
  const auto first_written = written_at(checkpoint);
  const Progress watched = [&](double share, std::string_view remark) {
    if (share < 1 && !planned.keeps_checkpoints && stop_requested()) throw Stopped();
    // An isolated task keeps all other ranks idle, but only until it has saved some progress.
    if (share < 1 && is_isolated && written_at(checkpoint) != first_written) throw IsolationEnded();
    progress(share, remark);
  };
  return execute(plan_, task, folder_, device_, watched, options_.checkpoint_seconds);
}

}  // namespace residua
