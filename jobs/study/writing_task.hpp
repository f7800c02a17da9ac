#pragma once

#include "io/result_file.hpp"
#include "jobs/study/task.hpp"

namespace residua {

/// Completes a task: it opens its result with its own kind, settings and inputs as the provenance,
/// calls `write(context, out)`, and commits.
template <class Write>
Task writing_task(Task task, const Write& write) {
  task.run = [write, stored = Provenance{.kind = task.kind,
                                         .settings = task.settings,
                                         .inputs = task.inputs}](const TaskContext& context) {
    Provenance provenance = stored;
    provenance.device = context.device;
    ResultWriter out(context.out, provenance);
    write(context, out);
    out.commit();
  };
  return task;
}

/// Tells the study that a result, though complete, holds numbers that blew up.
inline void mark_diverged(ResultWriter& out, const std::string& cause) {
  out.set_attribute("status", "diverged");
  out.set_attribute("cause", cause);
}

}  // namespace residua
