#include "jobs/study/task_checkpoints.hpp"

#include "core/stop.hpp"
#include "io/result_file.hpp"

namespace residua {
namespace {

const std::string checkpoint_kind = "task-checkpoint";

std::optional<State> state_in(const Path& path) {
  try {
    return open_result(path, checkpoint_kind).read_state("state");
  } catch (const std::exception&) {
    return std::nullopt;
  }
}

}  // namespace

Checkpoints checkpoints_of(const TaskContext& context) {
  if (!context.checkpoint) return {};
  const auto offer = [path = *context.checkpoint, period = context.checkpoint_seconds,
                      since = Stopwatch()](const std::function<State()>& state) mutable {
    const bool stops = stop_requested();
    if (!stops && since.seconds() < period) return;
    ResultWriter out(path, {.kind = checkpoint_kind});
    out.write("state", state());
    out.commit();
    if (stops) throw Stopped();
    since = {};
  };
  return {.resumed = state_in(*context.checkpoint), .offer = offer};
}

}  // namespace residua
