#pragma once
// A GPU can record a sequence of kernels as a graph, and replay it for the price of one launch. The
// graph keeps the addresses of its tensors and the values of all else. RESIDUA_CUDA_GRAPHS=0 turns
// recording off.

#include <functional>
#include <vector>

#include "core/tensor.hpp"

namespace residua {

/// Whether a graph is replayed only until the next brief one is recorded, which takes its memory.
enum class GraphLife { brief, lasting };

/// Calls `body`, records a second call without effect, and returns what replays that.
using GraphRecorder = std::function<void()> (*)(at::Device, GraphLife,
                                                const std::function<void()>& body);

/// Lets another type of device than CUDA record graphs, or with null no longer.
void set_graph_recorder(at::DeviceType type, GraphRecorder recorder);

/// Does what `times` calls of `body` do, on a GPU mostly by replay. So `body` must keep its state
/// in tensors that it changes in place, and neither read back nor upload.
void repeat(at::Device device, int64_t times, const std::function<void()>& body);

/// One function of tensors that is called at every step. A GPU replays it from the third call on,
/// unless the first call read back or uploaded.
class Replayed {
 public:
  using Tensors = std::vector<Tensor>;

  /// Every call must give the same function, and inputs of the same shapes and types. Any other
  /// tensor that it reads or changes must stay at its address, and any other number at its value.
  /// The results are new tensors.
  Tensors operator()(const Tensors& inputs, const std::function<Tensors(const Tensors&)>& function);

 private:
  enum class Stage { untried, recordable, unrecordable };

  Stage stage_ = Stage::untried;
  std::function<void()> replay_;
  Tensors inputs_;
  Tensors outputs_;
};

}  // namespace residua
