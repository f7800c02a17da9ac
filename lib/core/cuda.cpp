#include "core/cuda.hpp"

#ifdef RESIDUA_CUDA
#include <ATen/cuda/CUDAEvent.h>
#include <ATen/cuda/CUDAGraph.h>
#include <c10/cuda/CUDAGuard.h>

#include <cstdlib>
#include <map>
#include <memory>
#include <string_view>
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
  void repeat(int64_t times, const std::function<void()>& body) {
    const c10::cuda::CUDAStream main = c10::cuda::getCurrentCUDAStream(side_.device_index());
    auto graph = std::make_unique<at::cuda::CUDAGraph>();
    wait(side_, main);
    {
      const c10::cuda::CUDAStreamGuard guard(side_);
      body();
      graph->capture_begin(last_ ? last_->pool() : at::cuda::MempoolId_t{0, 0},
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
    for (int64_t done = 1; done < times; ++done) graph->replay();
    last_ = std::move(graph);
  }

 private:
  c10::cuda::CUDAStream side_;
  /// Kept so that the next graph can use its memory.
  std::unique_ptr<at::cuda::CUDAGraph> last_;
};

Recorder& recorder_of(at::Device device) {
  // Never destroyed, since the driver may be gone by then.
  thread_local auto& recorders = *new std::map<at::DeviceIndex, Recorder>;
  const at::DeviceIndex gpu = device.has_index() ? device.index() : c10::cuda::current_device();
  return recorders.try_emplace(gpu, gpu).first->second;
}

bool uses_graphs() {
  const char* choice = std::getenv("RESIDUA_CUDA_GRAPHS");
  return !choice || std::string_view(choice) != "0";
}

}  // namespace

bool is_built_with_cuda() { return true; }

void* current_cuda_stream(at::Device device) {
  return c10::cuda::getCurrentCUDAStream(device.index()).stream();
}
#else
bool is_built_with_cuda() { return false; }

void* current_cuda_stream(at::Device /*device*/) { return nullptr; }
#endif

void repeat([[maybe_unused]] at::Device device, int64_t times, const std::function<void()>& body) {
#ifdef RESIDUA_CUDA
  // Recording costs about as much as a few calls.
  if (device.is_cuda() && times >= 8 && uses_graphs()) {
    return recorder_of(device).repeat(times, body);
  }
#endif
  for (int64_t done = 0; done < times; ++done) body();
}

}  // namespace residua
