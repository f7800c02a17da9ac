#include "core/device.hpp"

#include <ATen/Parallel.h>
#include <c10/core/impl/DeviceGuardImplInterface.h>
#include <malloc.h>

#include <limits>

#include "core/error.hpp"
#include "core/placement.hpp"
#include "core/workspace.hpp"

namespace residua {
namespace {

bool is_flushing() {
  volatile float smallest = std::numeric_limits<float>::min();
  return smallest / 2 == 0;
}

/// The mode belongs to each thread. LLVM's OpenMP undoes the calling thread's change at the end of
/// a parallel region, so that thread is set apart.
void set_flushing(bool on) {
#pragma omp parallel num_threads(at::get_num_threads())
  at::globalContext().setFlushDenormal(on);
  at::globalContext().setFlushDenormal(on);
}

}  // namespace

at::Device choose_device(std::string_view name, int local_rank) {
  if (name != "auto" && name != "cpu" && name != "cuda") {
    throw InputError({.place = "--device",
                      .cause = "`" + std::string(name) + "` is not known",
                      .remedy = suggest(name, {"auto", "cpu", "cuda"})});
  }
  const int gpus = name == "cpu" ? 0 : at::detail::getCUDAHooks().deviceCount();
  if (const std::optional<int> gpu = gpu_for(local_rank, gpus)) {
    const at::Device device(at::kCUDA, static_cast<at::DeviceIndex>(*gpu));
    // Otherwise every process may also take memory on the first GPU.
    c10::impl::getDeviceGuardImpl(at::kCUDA)->setDevice(device);
    return device;
  }
  if (name == "cuda") {
    throw InputError({.place = "--device",
                      .cause = "no GPU is visible, or this LibTorch was built without CUDA",
                      .remedy = "use --device cpu"});
  }
  return at::kCPU;
}

void prepare_process(int threads) {
  at::set_num_threads(threads);
  Workspace::install();
#ifdef __GLIBC__
  // By default large blocks go back to the system when freed, and every step pays page faults.
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 512 << 20);
#endif
}

FlushDenormals::FlushDenormals() : was_flushing_(is_flushing()) { set_flushing(true); }

FlushDenormals::~FlushDenormals() { set_flushing(was_flushing_); }

}  // namespace residua
