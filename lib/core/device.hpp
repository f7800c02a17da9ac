#pragma once

#include <exception>
#include <string_view>

#include "core/tensor.hpp"

namespace residua {

/// The device for "auto", "cpu" or "cuda". Processes on one machine take its GPUs in turn, by
/// `local_rank`. Throws InputError for another name, or for "cuda" without a GPU.
at::Device choose_device(std::string_view name, int local_rank = 0);

/// Whether a device still computes. After most of CUDA's errors a process's GPU never does again.
bool is_usable(at::Device device);

/// If a failure has left the device unusable, reports it and ends the process as a crash does, so
/// that its job starts again from the last checkpoint.
void crash_if_unusable(at::Device device, const std::exception& failure);

/// While alive, a GPU computes float32 with all its digits, and not as TF32, which cuDNN does by
/// default. It also takes only algorithms that repeat bit for bit. These modes are the process's,
/// and are restored when the last such object ends.
class StrictGpuArithmetic {
 public:
  StrictGpuArithmetic();
  StrictGpuArithmetic(const StrictGpuArithmetic&) = delete;
  StrictGpuArithmetic& operator=(const StrictGpuArithmetic&) = delete;
  ~StrictGpuArithmetic();
};

/// Sets the threads of this process's tensor operations, and makes the allocator keep the memory
/// that one step frees for the next. Call it once, before computing.
void prepare_process(int threads);

/// While alive, denormal numbers count as zero on the CPU's threads. Decaying moments and
/// saturated activations produce them, and they are up to a hundred times slower. Rigorous
/// arithmetic forbids this mode, so it is always restored.
class FlushDenormals {
 public:
  FlushDenormals();
  FlushDenormals(const FlushDenormals&) = delete;
  FlushDenormals& operator=(const FlushDenormals&) = delete;
  ~FlushDenormals();

 private:
  bool was_flushing_;
};

}  // namespace residua
