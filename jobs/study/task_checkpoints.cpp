#include "jobs/study/task_checkpoints.hpp"

#include "core/stop.hpp"
#include "io/result_file.hpp"

namespace residua {
namespace {

const std::string checkpoint_kind = "task-checkpoint";

std::optional<State> state_in(const Path& path) {
  try {
    const Hdf5Reader checkpoint = open_result(path, checkpoint_kind);
    if (checkpoint.attributes().at("task_id") != Value(path.stem().string())) return std::nullopt;
    return checkpoint.read_state("state");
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
    out.set_attribute("task_id", path.stem().string());
    out.write("state", state());
    out.commit();
    if (stops) throw Stopped();
    since = {};
  };
  return {.resumed = state_in(*context.checkpoint), .offer = offer};
}

}  // namespace residua
