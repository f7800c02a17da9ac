#include "jobs/slurm/submission.hpp"

#include <algorithm>
#include <format>
#include <set>
#include <string_view>
#include <unordered_map>
#include <utility>

#include "jobs/slurm/resources.hpp"

namespace residua {
namespace {

/// For each task, the earlier jobs that hold it.
using JobsByTask = std::vector<std::vector<const JobRecord*>>;

JobsByTask holders_of(const Plan& plan, const std::vector<TaskNode>& graph,
                      const std::vector<EarlierJob>& earlier) {
  std::unordered_map<std::string_view, TaskIndex> unfinished;
  for (TaskIndex i = 0; i < graph.size(); ++i) {
    if (!graph[i].is_finished) unfinished.emplace(plan.id(i), i);
  }
  JobsByTask jobs_by_task(graph.size());
  for (const EarlierJob& job : earlier) {
    for (const std::string& id : job.tasks) {
      if (const auto task = unfinished.find(id); task != unfinished.end()) {
        jobs_by_task[task->second].push_back(&job.record);
      }
    }
  }
  return jobs_by_task;
}

/// Marks as finished the tasks that earlier jobs will do, and counts them. A job will skip a task
/// unless each missing need is in that job or in one that it waits for.
int64_t leave_to_earlier_jobs(const JobsByTask& jobs_by_task, std::vector<TaskNode>& graph) {
  std::vector<const JobRecord*> doers(graph.size());
  for (TaskIndex i = 0; i < graph.size(); ++i) {
    const auto doer = std::ranges::find_if(jobs_by_task[i], [&](const JobRecord* job) {
      return std::ranges::all_of(graph[i].needs, [&](TaskIndex need) {
        if (!doers[need]) return graph[need].is_finished;
        return doers[need] == job || std::ranges::count(job->after, doers[need]->name) > 0;
      });
    });
    if (doer == jobs_by_task[i].end()) continue;
    doers[i] = *doer;
    graph[i].is_finished = true;
  }
  return std::ssize(doers) - std::ranges::count(doers, nullptr);
}

/// Adds the names of the earlier jobs that hold a task of the stage, or one of its needs.
void add_awaited_jobs(const ShardStage& stage, const std::vector<TaskNode>& graph,
                      const JobsByTask& jobs_by_task, std::set<std::string>& names) {
  const auto add = [&](TaskIndex task) {
    for (const JobRecord* job : jobs_by_task[task]) names.insert(job->name);
  };
  for (const Shard& shard : stage) {
    for (const TaskIndex task : shard.tasks) {
      add(task);
      std::ranges::for_each(graph[task].needs, add);
    }
  }
}

bool has_analysis_after(const std::set<std::string>& names, const std::vector<EarlierJob>& jobs) {
  return std::ranges::any_of(jobs, [&](const EarlierJob& job) {
    const std::set<std::string> after(job.record.after.begin(), job.record.after.end());
    return job.record.shards == 0 && std::ranges::includes(after, names);
  });
}

}  // namespace

std::vector<EarlierJob> earlier_jobs(const Path& root, const SlurmClient& slurm) {
  const std::vector<SubmissionRecord> records = SubmissionRecord::read_all(root);
  std::vector<std::string> names;
  for (const SubmissionRecord& record : records) {
    for (const JobRecord& job : record.jobs()) names.push_back(job.name);
  }
  const std::map<std::string, QueuedJob> queue = slurm.queued(names);

  std::vector<EarlierJob> jobs;
  for (const SubmissionRecord& record : records) {
    for (const JobRecord& job : record.jobs()) {
      const auto queued = queue.find(job.name);
      if (queued == queue.end()) continue;
      EarlierJob& earlier = jobs.emplace_back(job);
      earlier.record.id = queued->second.id;
      for (const std::size_t shard : queued->second.elements) {
        const std::vector<std::string> ids = record.read_tasks(job, shard);
        earlier.tasks.insert(earlier.tasks.end(), ids.begin(), ids.end());
      }
    }
  }
  return jobs;
}

Submission::Submission(const Plan& plan, std::vector<TaskNode> graph,
                       const std::vector<EarlierJob>& earlier, Request request)
    : plan_(plan),
      request_(std::move(request)),
      record_(SubmissionRecord::create(request_.root, request_.study)) {
  const JobsByTask jobs_by_task = holders_of(plan, graph, earlier);
  queued_tasks_ = leave_to_earlier_jobs(jobs_by_task, graph);
  for (const auto& jobs : jobs_by_task) {
    for (const JobRecord* job : jobs) awaited_.try_emplace(job->name, job->id);
  }

  for (TaskIndex i = 0; i < graph.size(); ++i) {
    graph[i].cost = seconds_on(request_.site, plan.tasks()[i]);
    graph[i].needs_gpu = request_.site.uses_gpus && plan.tasks()[i].uses_gpu;
  }
  const ShardLimits limits{.shards = static_cast<std::size_t>(request_.site.array_cap),
                           .ranks = static_cast<std::size_t>(request_.site.ranks())};
  std::set<std::string> after;
  for (ShardStage& stage : split_into_shards(graph, limits)) {
    add_awaited_jobs(stage, graph, jobs_by_task, after);
    after.insert(add_job(std::format("stage-{}", jobs_.size() + 1), after, std::move(stage)));
  }
  for (const auto& [name, id] : awaited_) after.insert(name);
  if (!after.empty() && !has_analysis_after(after, earlier)) add_job("analysis", after, {});
}

std::string Submission::add_job(std::string stem, const std::set<std::string>& after,
                                ShardStage shards) {
  const JobRecord& job = record_.add(
      {.stem = std::move(stem), .shards = shards.size(), .after = {after.begin(), after.end()}});
  const bool holds_gpus = request_.site.uses_gpus && !shards.empty() &&
                          plan_.tasks()[shards.front().tasks.front()].uses_gpu;
  std::vector<std::string> words = request_.run_words;
  // A job that was given no GPU must fail, and not compute without it.
  if (request_.site.uses_gpus) words.emplace_back(holds_gpus ? "--device=cuda" : "--device=cpu");
  const Site site = holds_gpus ? request_.site : request_.site.without_gpus();
  jobs_.push_back(
      {.shards = std::move(shards), .site = site, .script = script_of(record_, job, site, words)});
  return job.name;
}

void Submission::write_files() const {
  for (std::size_t j = 0; j < jobs_.size(); ++j) {
    const JobRecord& job = record_.jobs()[j];
    write_text(record_.script(job), jobs_[j].script.text);
    for (std::size_t k = 0; k < job.shards; ++k) {
      std::string ids;
      for (const TaskIndex task : jobs_[j].shards[k].tasks) ids += plan_.id(task) + "\n";
      write_text(record_.task_list(job, k), ids);
    }
  }
  record_.store();
}

void Submission::send(const SlurmClient& slurm) {
  if (jobs_.empty()) return;
  write_files();
  std::map<std::string, std::string> ids = awaited_;
  for (std::size_t j = 0; j < jobs_.size(); ++j) {
    const JobRecord& job = record_.jobs()[j];
    std::vector<std::string> options = jobs_[j].script.options;
    if (!job.after.empty()) options.emplace_back("--dependency=afterany");
    for (const std::string& name : job.after) options.back() += ":" + ids.at(name);
    record_.set_id(j, ids[job.name] = slurm.submit(options, record_.script(job)));
    record_.store();
  }
}

}  // namespace residua
