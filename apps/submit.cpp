#include <algorithm>
#include <format>
#include <iostream>
#include <iterator>
#include <set>

#include "analysis/report/table.hpp"
#include "apps/commands.hpp"
#include "apps/common_flags.hpp"
#include "apps/progress_display.hpp"
#include "apps/study_display.hpp"
#include "core/device.hpp"
#include "io/json.hpp"
#include "io/output_folder.hpp"
#include "io/toml.hpp"
#include "jobs/slurm/resources.hpp"
#include "jobs/slurm/submission.hpp"
#include "jobs/study/execute.hpp"
#include "jobs/study/study.hpp"
#include "solvers/petsc/options.hpp"
#include "solvers/petsc/runtime.hpp"
#include "study/attempts.hpp"

namespace residua {
namespace {

/// Those that every shard's `residua run` is given.
std::vector<Flag> run_flags() {
  return {scale_flag, set_flag, device_flag, precision_flag, refine_flag, checkpoint_flag};
}

/// Each stands for the site file's key of its name, with _ for - and plural if it is repeatable.
std::vector<Flag> site_flags() {
  return {
      {.name = "cluster", .value = "NAME", .help = "the cluster, where there are several"},
      {.name = "account", .value = "NAME", .help = "the account to charge"},
      {.name = "partition", .value = "NAME", .help = "the partition"},
      {.name = "cpu-partition", .value = "NAME", .help = "another one for jobs without GPUs"},
      {.name = "analysis-partition", .value = "NAME", .help = "another one for the analysis"},
      {.name = "time", .value = "TIME", .help = "each job's limit: minutes, or [DAYS-]HH:MM:SS"},
      {.name = "nodes", .value = "N", .help = "nodes of each job (default 1)"},
      {.name = "tasks-per-node", .value = "N", .help = "ranks on each node (default 1)"},
      {.name = "cpus-per-task", .value = "N", .help = "CPUs of each rank (default: --threads)"},
      {.name = "gpus", .value = "GPUS", .help = "GPUs on each node, as in 2 or a100:2"},
      {.name = "memory", .value = "SIZE", .help = "memory on each node, as in 16G"},
      {.name = "gpu-memory", .value = "SIZE", .help = "memory of one GPU, to check that tasks fit"},
      {.name = "core-speed",
       .value = "X",
       .help = "a core's speed, in the estimates' cores (default 1)"},
      {.name = "gpu-speed", .value = "X", .help = "a GPU's speed, in those cores (default 50)"},
      {.name = "launcher", .value = "COMMAND", .help = "mpirun, srun, none, or your own"},
      {.name = "module", .value = "NAME", .help = "load it; repeatable", .repeatable = true},
      {.name = "directive",
       .value = "OPTION",
       .help = "for sbatch, as in --directive=--qos=long; repeatable",
       .repeatable = true},
      {.name = "gpu-directive",
       .value = "OPTION",
       .help = "the same, for the jobs that hold GPUs",
       .repeatable = true},
      {.name = "array-cap", .value = "N", .help = "most jobs in a stage's array (default 100)"},
      {.name = "throttle", .value = "N", .help = "most jobs of an array that run at once"},
      {.name = "signal-lead", .value = "N", .help = "checkpoint N seconds before the time limit"},
      {.name = "max-requeues", .value = "N", .help = "per job, after checkpoints (default 100)"},
      {.name = "max-restarts", .value = "N", .help = "per job, after crashes (default 10)"}};
}

Site chosen_site(const CommandLine& line) {
  Value table = Value::Table{};
  if (line.has("site")) table = read_settings_file(line.text("site"), chosen_scale(line));
  for (const Flag& flag : site_flags()) {
    if (!line.has(flag.name)) continue;
    std::string key = flag.name + (flag.repeatable ? "s" : "");
    std::ranges::replace(key, '-', '_');
    Value value = flag.repeatable ? Value::array_of(line.texts(flag.name)) : line.text(flag.name);
    if (flag.value == "N") value = line.integer(flag.name, 0);
    if (flag.value == "X") value = parse_assignment("x=" + line.text(flag.name)).at("x");
    table[key] = value.written_at({.file = "--" + flag.name});
  }
  Site site = read_site(table, line.integer("threads", 1, {.min = 1, .max = 1024}));
  // Without GPUs, a partition that a flag names is for all jobs, whatever the file says.
  if (!site.uses_gpus && line.has("partition") && !line.has("cpu-partition"))
    site.cpu_partition.clear();
  site.threads = std::min(site.cpus_per_task, line.integer("threads", site.cpus_per_task));
  if (site.uses_gpus && chosen_device(line) == "cpu") {
    throw InputError({.place = "--device",
                      .cause = "the jobs would ask for GPUs, and leave them idle",
                      .remedy = "leave it out, or ask for no GPU, as with --gpus 0"});
  }
  site.uses_gpus |= chosen_device(line) == "cuda";  // A partition may give them unasked.
  return site;
}

std::vector<std::string> run_words(const CommandLine& line, const Site& site) {
  std::vector<std::string> words{
      line.operand(), "--out=" + line.text("out"),
      std::format("--threads={}", line.integer("threads", site.cpus_per_task))};
  for (const Flag& flag : run_flags()) {
    if (flag.name == device_flag.name && site.uses_gpus) continue;
    for (const std::string& value : line.texts(flag.name)) {
      words.push_back("--" + flag.name + (flag.value.empty() ? "" : "=" + value));
    }
  }
  words.insert(words.end(), line.petsc_options().begin(), line.petsc_options().end());
  return words;
}

/// A folder's finished tasks, and its jobs that are still queued.
struct FolderState {
  std::vector<EarlierJob> earlier{};
  std::vector<TaskNode> graph{};

  int64_t finished() const { return std::ranges::count(graph, true, &TaskNode::is_finished); }
};

FolderState state_of(const Plan& plan, const StudyFolder& folder, const SlurmClient& slurm,
                     bool is_dry_run) {
  FolderState state;
  std::string queue_error;
  try {
    state.earlier = earlier_jobs(folder.root(), slurm);
  } catch (const SlurmFailure& failure) {
    queue_error =
        std::format("cannot tell which earlier jobs are still queued: {}", failure.what());
  }
  state.graph = graph_of(plan, states_of(plan, folder));
  if (queue_error.empty() || state.finished() == std::ssize(state.graph)) return state;
  if (!is_dry_run) {
    throw SlurmFailure(queue_error +
                       "\n  fix: nothing was submitted; try again when squeue answers");
  }
  std::cerr << "warning: " << queue_error << "\n  their tasks are counted as missing\n";
  return state;
}

/// The size of one job. Times are in seconds, from the tasks' rough costs.
struct JobSize {
  int64_t tasks = 0;
  double work = 0;
  double longest_shard = 0;
};

JobSize size_of(const Submission::Job& job, const Plan& plan) {
  JobSize size;
  for (const Shard& shard : job.shards) {
    size.tasks += std::ssize(shard.tasks);
    for (const TaskIndex task : shard.tasks) size.work += plan.tasks()[task].cost;
    size.longest_shard = std::max(size.longest_shard, shard.duration);
  }
  return size;
}

/// The keys of --json, from which the text is made too.
Value outcome_of(const Submission& submission, const Plan& plan, int64_t finished) {
  Value::Array jobs;
  JobSize total;
  for (const Submission::Job& job : submission.jobs()) {
    const JobRecord& record = submission.record().jobs()[jobs.size()];
    const JobSize size = size_of(job, plan);
    const StageMemory memory = memory_of(job.shards, plan, job.site);
    total.tasks += size.tasks;
    total.work += size.work;
    jobs.emplace_back(Value::Table{{"stage", record.stem},
                                   {"name", record.name},
                                   {"id", record.id.empty() ? Value() : record.id},
                                   {"shards", std::ssize(job.shards)},
                                   {"tasks", size.tasks},
                                   {"core_seconds", size.work},
                                   {"longest_seconds", size.longest_shard},
                                   {"holds_gpus", job.site.uses_gpus},
                                   {"node_bytes", memory.node},
                                   {"gpu_bytes", memory.gpu},
                                   {"path", submission.record().script(record).string()},
                                   {"script", job.script.text}});
  }
  Value::Array queued_jobs;
  for (const auto& [name, id] : submission.awaited()) queued_jobs.emplace_back(id);
  return Value::Table{{"tasks", std::ssize(plan.tasks())},
                      {"finished", finished},
                      {"queued", submission.queued_tasks()},
                      {"missing", total.tasks},
                      {"core_seconds", total.work},
                      {"queued_jobs", std::move(queued_jobs)},
                      {"jobs", std::move(jobs)}};
}

std::string job_table(const Value::Array& jobs) {
  Table table{.title = "Jobs, each after those above it",
              .header = {"job", "id", "shards", "tasks", "work on one core", "longest shard",
                         "memory", "GPU"}};
  for (const Value& job : jobs) {
    auto& row = table.rows.emplace_back(table.header.size());
    row[0] = Entry(job.at("stage"));
    row[1] = job.at("id").is_null() ? Entry("-") : Entry(job.at("id"));
    if (job.at("shards").number() == 0) continue;
    row[2] = job.at("shards").as<int64_t>();
    row[3] = job.at("tasks").as<int64_t>();
    row[4] = describe_duration(job.at("core_seconds").number());
    row[5] = describe_duration(job.at("longest_seconds").number());
    row[6] = describe_gigabytes(job.at("node_bytes").number());
    row[7] =
        job.at("holds_gpus").as<bool>() ? describe_gigabytes(job.at("gpu_bytes").number()) : "none";
  }
  return jobs.empty() ? "" : to_text(table);
}

std::string as_text(const Value& outcome, const CommandLine& line, const Site& site) {
  const auto& jobs = outcome.at("jobs").as<Value::Array>();
  const auto figure = [&](const char* key) { return describe(outcome.at(key)); };
  std::string text;
  std::string ids;
  for (const Value& job : jobs) {
    if (!job.at("id").is_null()) ids += " " + describe(job.at("id"));
    if (!line.has("dry-run")) continue;
    text +=
        std::format("==> {}.sh <==\n{}\n", describe(job.at("stage")), describe(job.at("script")));
  }
  text += job_table(jobs);
  text += std::format("{} tasks: {} finished, {} queued, {} to compute, roughly {} on one core\n",
                      figure("tasks"), figure("finished"), figure("queued"), figure("missing"),
                      describe_duration(outcome.at("core_seconds").number()));
  const bool is_queued = !outcome.at("queued_jobs").as<Value::Array>().empty();
  if (is_queued) text += "earlier jobs that are queued or running: " + figure("queued_jobs") + "\n";
  const std::string out = shell_word(line.text("out"));
  if (jobs.empty()) {
    text += std::format("nothing to submit; see `residua {} {}`\n",
                        is_queued ? "status" : "analyze", out);
  } else if (!ids.empty()) {
    text += std::format("logs: {}\nfollow with `residua status {}`, or cancel with `scancel{}`\n",
                        Path(describe(jobs.front().at("path"))).parent_path().string(), out,
                        (site.cluster.empty() ? "" : " -M " + shell_word(site.cluster)) + ids);
  }
  return text;
}

/// Here and not in the jobs, where every restart would forget the crash before it.
void forget_crashes(const Plan& plan, const StudyFolder& folder) {
  Attempts attempts(folder.root());
  attempts.clear_away();
  const std::set<std::string> crash_candidates = attempts.crash_candidates();
  for (TaskIndex i = 0; i < plan.tasks().size(); ++i) {
    if (crash_candidates.contains(plan.id(i))) attempts.forget_crashes(plan.id(i));
  }
}

void require_runnable(const Submission& submission, const Plan& plan) {
  Shortages shortages;
  for (const Submission::Job& job : submission.jobs()) {
    require_build_for(job.site);
    shortages.add(job.shards, plan, job.site);
  }
  shortages.require_none();
}

/// Returns what went wrong once jobs may have been queued, or nothing.
std::string send(Submission& submission, const SlurmClient& slurm) {
  try {
    submission.send(slurm);
    return "";
  } catch (const std::exception& failure) {
    const auto& jobs = submission.record().jobs();
    const auto has_id = [](const JobRecord& job) { return !job.id.empty(); };
    return std::format(
        "{}\n  {} of {} jobs were submitted\n"
        "  fix: remove the cause and submit again, which adds only what is not queued",
        failure.what(), std::ranges::count_if(jobs, has_id), jobs.size());
  }
}

int submit(const CommandLine& line) {
  const bool is_dry_run = line.has("dry-run");
  const StudyFolder folder(line.text("out"));
  require_output_folder(folder.root());
  Site site = chosen_site(line);
  const SlurmClient slurm(site.cluster);
  // The jobs read it, and would refuse it only after their wait in the queue.
  line.integer(checkpoint_flag.name, 0, {.min = 0});

  const Runtime runtime(line.petsc_options());
  prepare_process(1);
  Plan plan(numerical_petsc_options());
  const StudyFile study = read_study(line.operand(), chosen_scale(line), line.overrides());
  plan_study(study, plan);
  std::cerr << describe_studies(plan);

  if (!is_dry_run) {
    SlurmClient::require_sbatch();
    site.array_cap = std::min(site.array_cap, slurm.largest_array().value_or(site.array_cap));
  }
  const FolderState state = state_of(plan, folder, slurm, is_dry_run);
  Submission submission(plan, state.graph, state.earlier,
                        {.study = study.name,
                         .root = folder.root(),
                         .site = site,
                         .run_words = run_words(line, site)});
  std::string failure;
  if (!is_dry_run) {
    require_runnable(submission, plan);
    for (const StudyRecord& part : plan.studies()) folder.store(part);
    if (line.has("retry")) forget_crashes(plan, folder);
    failure = send(submission, slurm);
  }
  const Value outcome = outcome_of(submission, plan, state.finished());
  std::cout << (line.has("json") ? to_json(outcome) + "\n" : as_text(outcome, line, site))
            << std::flush;
  if (is_dry_run) require_runnable(submission, plan);
  if (!failure.empty()) throw SlurmFailure(failure);
  return 0;
}

}  // namespace

Command submit_command() {
  std::vector<Flag> flags{
      {.name = "out",
       .value = "DIR",
       .help = "the folder for results, which every node must see",
       .required = true},
      {.name = "threads", .value = "N", .help = "threads per rank (default: --cpus-per-task)"},
      {.name = "retry", .help = "try again the tasks that were set aside after crashes"},
      {.name = "dry-run", .help = "show the scripts, task counts and cost, but write nothing"},
      json_flag,
      {.name = "site", .value = "FILE", .help = "a TOML file of defaults for the flags below"}};
  std::ranges::copy(run_flags(), std::inserter(flags, flags.begin() + 1));
  std::ranges::copy(site_flags(), std::back_inserter(flags));
  return {.name = "submit",
          .summary = "Submit what a study still lacks to SLURM, as job arrays in stages.",
          .operand = "STUDY",
          .flags = std::move(flags),
          .example = "residua submit q1 --scale paper --out results/q1 --time 12:00:00 --dry-run",
          .uses_petsc = true,
          .run = submit};
}

}  // namespace residua
