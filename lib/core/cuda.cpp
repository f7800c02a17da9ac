#include "core/cuda.hpp"

#ifdef RESIDUA_CUDA
#include <ATen/cuda/CUDAEvent.h>
#include <ATen/cuda/CUDAGraph.h>
#include <c10/cuda/CUDAGuard.h>

#include <map>
#include <memory>
#endif

namespace residua {

#ifdef RESIDUA_CUDA
namespace {

void wait(const c10::cuda::CUDAStream& later, const c10::cuda::CUDAStream& earlier) {
  at::cuda::CUDAEvent event;
  event.record(earlier);
  event.block(later);
}

/// Ends a recording that has failed, so that its stream can be used again.
void abandon(at::cuda::CUDAGraph& graph) {
  try {
    graph.capture_end();
  } catch (const c10::Error&) {
    cudaGetLastError();  // The first failure is the one to report.
  }
}

class Recorder {
 public:
  explicit Recorder(at::DeviceIndex gpu) : side_(c10::cuda::getStreamFromPool(false, gpu)) {}

  /// The default stream cannot be recorded, and cuBLAS must have run once on the one that is.
  std::function<void()> record(GraphLife life, const std::function<void()>& body) {
    const bool is_brief = life == GraphLife::brief;
    const c10::cuda::CUDAStream main = c10::cuda::getCurrentCUDAStream(side_.device_index());
    auto graph = std::make_shared<at::cuda::CUDAGraph>();
    wait(side_, main);
    {
      const c10::cuda::CUDAStreamGuard guard(side_);
      body();
      graph->capture_begin(is_brief && last_ ? last_->pool() : at::cuda::MempoolId_t{0, 0},
                           cudaStreamCaptureModeThreadLocal);
      try {
        body();
      } catch (...) {
        abandon(*graph);
        throw;
      }
      graph->capture_end();
    }
    wait(main, side_);
    if (is_brief) last_ = graph;
    return [graph] { graph->replay(); };
  }

 private:
  c10::cuda::CUDAStream side_;
  /// Kept so that the next brief graph can use its memory.
  std::shared_ptr<at::cuda::CUDAGraph> last_;
};

Recorder& recorder_of(at::Device device) {
  // Never destroyed, since the driver may be gone by then.
  thread_local auto& recorders = *new std::map<at::DeviceIndex, Recorder>;
  const at::DeviceIndex gpu = device.has_index() ? device.index() : c10::cuda::current_device();
  return recorders.try_emplace(gpu, gpu).first->second;
}

}  // namespace

bool is_built_with_cuda() { return true; }

void* current_cuda_stream(at::Device device) {
  return c10::cuda::getCurrentCUDAStream(device.index()).stream();
}

GraphRecorder cuda_graph_recorder() {
  return [](at::Device device, GraphLife life, const std::function<void()>& body) {
    return recorder_of(device).record(life, body);
  };
}
#else
bool is_built_with_cuda() { return false; }

void* current_cuda_stream(at::Device /*device*/) { return nullptr; }

GraphRecorder cuda_graph_recorder() { return nullptr; }
#endif

}  // namespace residua
