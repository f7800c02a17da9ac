#pragma once
// All that residua asks of the CUDA runtime, apart from its kernels. Every build has these.

#include <functional>

#include "core/tensor.hpp"

namespace residua {

/// Whether this program was configured with RESIDUA_CUDA.
bool is_built_with_cuda();

/// The cudaStream_t on which LibTorch is queueing a GPU's work. Null in a build without CUDA.
void* current_cuda_stream(at::Device device);

/// Does what `times` calls of `body` do. On a GPU the second call is recorded as a CUDA graph and
/// replayed, which saves launching each kernel, unless RESIDUA_CUDA_GRAPHS is 0. So `body` must
/// keep its state in tensors that it changes in place, and neither read back nor upload.
void repeat(at::Device device, int64_t times, const std::function<void()>& body);

}  // namespace residua
