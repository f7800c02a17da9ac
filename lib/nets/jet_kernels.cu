// The jet kernels on a GPU: one thread for each unit at each point, so that a warp reads and writes
// neighbouring addresses.

#include <cuda_runtime.h>

#include <stdexcept>
#include <string>

#include "nets/jet_sweep.hpp"

namespace residua {
namespace {

constexpr int threads_per_block = 256;

struct Scalars {
  __host__ __device__ static float tanh(float x) { return ::tanhf(x); }
  __host__ __device__ static double tanh(double x) { return ::tanh(x); }

  template <class T>
  static constexpr T load(const T* source) {
    return *source;
  }
  template <class T>
  static constexpr void store(T* target, T value) {
    *target = value;
  }
};

// Without this, each thread copies the shape before it indexes it.
#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 700
#define RESIDUA_IN_PLACE __grid_constant__
#else
#define RESIDUA_IN_PLACE
#endif

template <class Known, class Kernel, class T>
__global__ void __launch_bounds__(threads_per_block)
    sweep_units(const RESIDUA_IN_PLACE Sweep<Kernel, T> sweep) {
  const std::int64_t index = std::int64_t{blockIdx.x} * threads_per_block + threadIdx.x;
  if (index >= sweep.points * sweep.width) return;
  sweep.template apply<Known, T, Scalars, Scalars>(Known::of(sweep.shape), index / sweep.width,
                                                   index % sweep.width);
}

}  // namespace

template <class Kernel, class T>
void launch(const Sweep<Kernel, T>& sweep, void* stream) {
  const auto blocks = static_cast<unsigned>((sweep.points * sweep.width + threads_per_block - 1) /
                                            threads_per_block);
  if (blocks == 0) return;
  with_known_shape<T>(sweep.shape, [&](auto known) {
    sweep_units<decltype(known)>
        <<<blocks, threads_per_block, 0, static_cast<cudaStream_t>(stream)>>>(sweep);
  });
  if (const cudaError_t code = cudaGetLastError(); code != cudaSuccess) {
    throw std::runtime_error(std::string("a jet kernel did not start: ") +
                             cudaGetErrorString(code));
  }
}

#define RESIDUA_COMPILE(Kernel)                             \
  template void launch(const Sweep<Kernel, float>&, void*); \
  template void launch(const Sweep<Kernel, double>&, void*);
RESIDUA_FOR_EACH_KERNEL(RESIDUA_COMPILE)

}  // namespace residua
