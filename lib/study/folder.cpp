#include "study/folder.hpp"

#include <algorithm>
#include <array>
#include <cctype>

#include "core/settings.hpp"
#include "io/hdf5_support.hpp"
#include "io/result_checksums.hpp"
#include "io/result_file.hpp"

namespace residua {
namespace {

namespace fs = std::filesystem;

void keep_as_invalid(const Path& file) {
  const std::string mark = fs::is_regular_file(file) ? checksum(file).substr(0, 8) : "folder";
  std::error_code moved_by_another_run;
  fs::rename(file, Path(file).replace_extension(mark + ".invalid"), moved_by_another_run);
}

void add_attribute(const Path& result, const std::string& name, const std::string& text) {
  writing(result, [&] {
    HighFive::File file(result, HighFive::File::ReadWrite, hdf5_access());
    file.createAttribute(name, text);
    file.flush();
  });
}

}  // namespace

std::string describe(TaskState state) {
  constexpr std::array names{"done", "diverged", "pending", "failed"};
  return names.at(static_cast<std::size_t>(state));
}

Path StudyFolder::result(const std::string& id) const { return root_ / "tasks" / (id + ".h5"); }

Path StudyFolder::checkpoint(const std::string& id) const {
  return root_ / "checkpoints" / (id + ".h5");
}

Path StudyFolder::failure(const std::string& id) const {
  return root_ / "failures" / (id + ".txt");
}

std::string StudyFolder::checkpoint_hash(const std::string& id) const {
  if (std::error_code absent; !fs::exists(checkpoint(id), absent)) return "";
  try {
    return Settings(open_result(checkpoint(id), "").attributes()).text("result_hash", "");
  } catch (const std::exception&) {
    return "";
  }
}

std::string StudyFolder::measurement(const std::string& id) const {
  try {
    const Settings attributes(open_result(result(id), "").attributes());
    return attributes.text("task_id", "") == id ? attributes.text("measurement", "") : "";
  } catch (const std::exception&) {
    return "";
  }
}

TaskStatus StudyFolder::status(const std::string& id) const {
  std::error_code absent;
  std::string cause;
  if (fs::exists(result(id), absent)) {
    try {
      const Settings attributes(open_result(result(id), "").attributes());
      const std::string calibration = attributes.text("calibration_id", "");
      if (attributes.text("task_id", "") != id) {
        cause = "its file holds the result of something else";
      } else if (is_editable_kind(attributes.text("kind", "")) && !is_intact(result(id))) {
        cause = "its file is damaged, or was edited";
      } else if (!calibration.empty() &&
                 measurement(calibration) != attributes.text("calibration", "")) {
        cause = "its result was made with a calibration that the folder no longer holds";
      } else {
        const bool diverged = attributes.text("status", "") == "diverged";
        return {.state = diverged ? TaskState::diverged : TaskState::done,
                .result_hash = attributes.text("result_hash", ""),
                .cause = attributes.text("cause", "")};
      }
    } catch (const std::exception&) {
      cause = "its file is damaged, or is not a result";
    }
  }
  if (!fs::exists(failure(id), absent)) return {.cause = cause};
  try {
    cause = read_text(failure(id));
  } catch (const InputError&) {
    return {.cause = cause};  // A run has just finished the task, and removed the record.
  }
  if (cause.ends_with('\n')) cause.pop_back();
  return {.state = TaskState::failed, .cause = cause};
}

void StudyFolder::store(const std::string& id,
                        const std::function<void(const Path&)>& write) const {
  if (std::error_code absent; fs::is_directory(result(id), absent)) keep_as_invalid(result(id));
  if (std::error_code absent; fs::exists(checkpoint(id), absent) && checkpoint_hash(id).empty()) {
    keep_as_invalid(checkpoint(id));
  }
  AtomicFile file(result(id));
  write(file.temporary());
  add_attribute(file.temporary(), "task_id", id);
  // Another run on this folder may finish the task at any moment; its result stays. So a file is
  // moved away only if it was there before it was found wanting.
  const bool is_taken = fs::exists(result(id));
  if (!status(id).is_finished()) {
    if (is_taken) keep_as_invalid(result(id));
    file.commit();
  }
  forget_failure(id);
  std::error_code absent;
  fs::remove(checkpoint(id), absent);
}

void StudyFolder::store_calibrated(const std::string& id, const std::string& calibration,
                                   const std::function<void(const Path&)>& write) const {
  const std::string measured = measurement(calibration);
  if (measured.empty()) throw std::runtime_error(calibration + " holds no measurement");
  store(id, [&](const Path& out) {
    write(out);
    add_attribute(out, "calibration_id", calibration);
    add_attribute(out, "calibration", measured);
  });
}

void StudyFolder::store_failure(const std::string& id, const std::string& cause) const {
  write_text(failure(id), cause + "\n");
}

void StudyFolder::forget_failure(const std::string& id) const {
  std::error_code absent;
  fs::remove(failure(id), absent);
}

std::string file_stem(const std::string& text) {
  std::string stem = text.substr(0, 64);
  const auto is_unsafe = [](unsigned char c) { return !std::isalnum(c) && c != '-'; };
  std::ranges::replace_if(stem, is_unsafe, '_');
  return stem;
}

}  // namespace residua
