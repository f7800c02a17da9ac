#pragma once
// All that residua asks of the CUDA runtime, apart from its kernels. Every build has these.

#include "core/graph.hpp"

namespace residua {

/// Whether this program was configured with RESIDUA_CUDA.
bool is_built_with_cuda();

/// The cudaStream_t on which LibTorch is queueing a GPU's work. Null in a build without CUDA.
void* current_cuda_stream(at::Device device);

/// Null in a build without CUDA.
GraphRecorder cuda_graph_recorder();

}  // namespace residua
