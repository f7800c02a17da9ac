#include "core/device.hpp"

#include <ATen/Parallel.h>
#include <c10/core/impl/DeviceGuardImplInterface.h>
#include <malloc.h>

#include <cstdlib>
#include <iostream>
#include <limits>
#include <mutex>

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

struct GpuModes {
  at::Float32Precision convolutions;
  at::Float32Precision products;
  bool has_repeatable_cudnn;
  bool times_cudnn;
  bool has_repeatable_algorithms;
  bool only_warns;
  bool fills_new_tensors;

  static GpuModes now() {
    const at::Context& context = at::globalContext();
    return {.convolutions = context.float32Precision(at::Float32Backend::CUDA, at::Float32Op::CONV),
            .products = context.float32Precision(at::Float32Backend::CUDA, at::Float32Op::MATMUL),
            .has_repeatable_cudnn = context.deterministicCuDNN(),
            .times_cudnn = context.benchmarkCuDNN(),
            .has_repeatable_algorithms = context.deterministicAlgorithms(),
            .only_warns = context.deterministicAlgorithmsWarnOnly(),
            .fills_new_tensors = context.deterministicFillUninitializedMemory()};
  }

  void set() const {
    at::Context& context = at::globalContext();
    context.setFloat32Precision(at::Float32Backend::CUDA, at::Float32Op::CONV, convolutions);
    context.setFloat32Precision(at::Float32Backend::CUDA, at::Float32Op::MATMUL, products);
    context.setDeterministicCuDNN(has_repeatable_cudnn);
    context.setBenchmarkCuDNN(times_cudnn);
    context.setDeterministicAlgorithms(has_repeatable_algorithms, only_warns);
    context.setDeterministicFillUninitializedMemory(fills_new_tensors);
  }
};

struct StrictUses {
  std::mutex mutex;
  int count = 0;
  GpuModes before{};
} strict_uses;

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

bool is_usable(at::Device device) {
  try {
    return device.is_cpu() || read_back(at::ones({2}, device).sum()).front() == 2;
  } catch (const std::exception&) {
    return false;
  }
}

void crash_if_unusable(at::Device device, const std::exception& failure) {
  if (is_usable(device)) return;
  const auto* from_torch = dynamic_cast<const c10::Error*>(&failure);
  std::cerr << "error: " << device << " is unusable after this failure, so the process ends: "
            << (from_torch ? from_torch->what_without_backtrace() : failure.what())
            << "\n  fix: run the same command again, as a submitted job does by itself\n";
  std::abort();
}

StrictGpuArithmetic::StrictGpuArithmetic() {
  const std::scoped_lock lock(strict_uses.mutex);
  if (strict_uses.count++ > 0) return;
  strict_uses.before = GpuModes::now();
  // A user's model may hold an operation that has no repeatable form, so that only warns.
  GpuModes{
      .convolutions = at::Float32Precision::IEEE,
      .products = at::Float32Precision::IEEE,
      .has_repeatable_cudnn = true,
      .times_cudnn = false,
      .has_repeatable_algorithms = strict_uses.before.has_repeatable_algorithms || at::hasCUDA(),
      .only_warns = true,
      .fills_new_tensors = false}
      .set();
}

StrictGpuArithmetic::~StrictGpuArithmetic() {
  const std::scoped_lock lock(strict_uses.mutex);
  if (--strict_uses.count == 0) strict_uses.before.set();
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
