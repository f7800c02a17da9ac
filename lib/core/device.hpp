#pragma once

#include <string_view>

#include "core/tensor.hpp"

namespace residua {

/// The device for "auto", "cpu" or "cuda". Processes on one machine take its GPUs in turn, by
/// `local_rank`. Throws InputError for another name, or for "cuda" without a GPU.
at::Device choose_device(std::string_view name, int local_rank = 0);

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
