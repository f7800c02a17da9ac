#include "jobs/slurm/submission_record.hpp"

#include <chrono>
#include <format>
#include <iterator>
#include <random>
#include <sstream>
#include <utility>

#include "core/settings.hpp"
#include "io/digest.hpp"
#include "io/json.hpp"
#include "io/result_file.hpp"
#include "study/folder.hpp"

namespace residua {
namespace {

namespace fs = std::filesystem;

constexpr int submission_format_version = 1;
constexpr const char* record_name = "record.json";

Path submissions_in(const Path& root) {
  return fs::weakly_canonical(fs::absolute(root)) / "submissions";
}

}  // namespace

SubmissionRecord::SubmissionRecord(Path folder, std::string study)
    : folder_(std::move(folder)), study_(std::move(study)) {}

SubmissionRecord SubmissionRecord::create(const Path& root, const std::string& study) {
  const auto now = std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now());
  const std::string name =
      std::format("{:%Y%m%d-%H%M%S}-{}-{:08x}", now, file_stem(study), std::random_device()());
  return {submissions_in(root) / name, file_stem(study)};
}

SubmissionRecord SubmissionRecord::read(const Path& folder) {
  const Path path = folder / record_name;
  const std::string text = read_text(path);
  try {
    const Settings file(parse_json(text, path));
    if (file.integer("format_version", 0, {.min = 1}) <= submission_format_version) {
      SubmissionRecord record(folder, file.text("study", ""));
      if (!file.has("jobs")) throw std::out_of_range("jobs");
      for (const Settings& entry : file.tables("jobs")) {
        JobRecord job{.stem = entry.text("stem", ""),
                      .name = entry.text("name", ""),
                      .id = entry.text("id", ""),
                      .shards = static_cast<std::size_t>(entry.integer("shards", 0, non_negative)),
                      .after = entry.texts("after", {})};
        if (job.name == record.name_of(job)) record.jobs_.push_back(std::move(job));
      }
      return record;
    }
  } catch (const std::exception&) {
    throw InputError({.file = path,
                      .cause = "is damaged, or is not the record of a submission",
                      .remedy = "remove it once squeue shows that its jobs have ended"});
  }
  throw InputError({.file = path, .cause = "is from a newer residua", .remedy = "upgrade residua"});
}

std::vector<SubmissionRecord> SubmissionRecord::read_all(const Path& root) {
  std::vector<SubmissionRecord> records;
  std::error_code absent;
  for (const auto& entry : fs::directory_iterator(submissions_in(root), absent)) {
    if (fs::exists(entry.path() / record_name, absent)) records.push_back(read(entry.path()));
  }
  return records;
}

Path SubmissionRecord::task_list(const JobRecord& job, std::size_t shard) const {
  return folder_ / std::format("{}-{}.tasks", job.stem, shard);
}

std::vector<std::string> SubmissionRecord::read_tasks(const JobRecord& job,
                                                      std::size_t shard) const {
  // Without its list, a job runs nothing.
  if (std::error_code absent; !fs::exists(task_list(job, shard), absent)) return {};
  std::istringstream ids(read_text(task_list(job, shard)));
  return {std::istream_iterator<std::string>(ids), {}};
}

std::string SubmissionRecord::name_of(const JobRecord& job) const {
  return std::format("{}.{}.{}", study_, job.stem,
                     Digest().add(folder_.string()).hex().substr(0, 12));
}

const JobRecord& SubmissionRecord::add(JobRecord job) {
  job.name = name_of(job);
  return jobs_.emplace_back(std::move(job));
}

void SubmissionRecord::store() const {
  Value::Array jobs;
  for (const JobRecord& job : jobs_) {
    jobs.emplace_back(Value::Table{{"stem", job.stem},
                                   {"name", job.name},
                                   {"id", job.id},
                                   {"shards", static_cast<int64_t>(job.shards)},
                                   {"after", Value::array_of(job.after)}});
  }
  const Value record = Value::Table{{"format_version", submission_format_version},
                                    {"code_version", code_version()},
                                    {"study", study_},
                                    {"jobs", std::move(jobs)}};
  write_text(folder_ / record_name, to_json(record) + "\n");
}

}  // namespace residua
