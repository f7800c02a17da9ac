#include "nets/jet_kernels.hpp"

#include <ATen/Parallel.h>

#include "core/cuda.hpp"
#include "nets/jet_sweep.hpp"
#include "nets/simd.hpp"

namespace residua {
namespace {

/// A chain of order 0 has no products, so the kernels need not know of it.
JetShape without_empty_chains(JetShape shape) {
  const auto kept = std::remove_if(shape.chains.begin(), shape.chains.begin() + shape.chain_count,
                                   [](const JetShape::Chain& chain) { return chain.order == 0; });
  shape.chain_count = static_cast<int>(kept - shape.chains.begin());
  return shape;
}

/// The units from `first` on, one at a time.
template <class Kernel, class T>
[[gnu::noinline]] void sweep_rest(const Sweep<Kernel, T>& sweep, int64_t begin, int64_t end,
                                  int64_t first) {
  for (int64_t point = begin; point < end; ++point) {
    for (int64_t unit = first; unit < sweep.width; ++unit) {
      sweep.template apply<AnyShape<max_channels>, T, SimdMath<T>, Unaligned>(sweep.shape, point,
                                                                              unit);
    }
  }
}

/// The units that fill whole vectors, at the points from `begin` to `end`.
template <class Kernel, class T, class Known>
struct VectorSweep {
  Sweep<Kernel, T> sweep;
  int64_t begin;
  int64_t end;
  int64_t& units_done;

  template <int bytes>
  void run() const {
    using Vectors = Simd<T, bytes>;
    const int64_t whole = sweep.width / Vectors::lanes * Vectors::lanes;
    const auto known = Known::of(sweep.shape);  // A copy, which no store can alias.
    for (int64_t point = begin; point < end; ++point) {
      for (int64_t unit = 0; unit < whole; unit += Vectors::lanes) {
        sweep.template apply<Known, typename Vectors::Vector, SimdMath<T, bytes>, Unaligned>(
            known, point, unit);
      }
    }
    units_done = whole;
  }
};

template <class Kernel, class T>
void sweep_on_cpu(const Sweep<Kernel, T>& sweep, InstructionSet set) {
  // Shorter vectors are faster where they leave fewer units over.
  if (sweep.width * sizeof(T) % 64 >= 32) set = std::min(set, InstructionSet::avx2);
  const int64_t grain = 1 + 16384 / (sweep.width * sweep.shape.channels);
  at::parallel_for(0, sweep.points, grain, [&](int64_t begin, int64_t end) {
    int64_t done = 0;
    with_known_shape<T>(sweep.shape, [&]<class Known>(Known /*shape*/) {
      run_with(set, VectorSweep<Kernel, T, Known>{sweep, begin, end, done});
    });
    sweep_rest(sweep, begin, end, done);
  });
}

template <class Kernel, class T>
void run_typed(const JetShape& shape, const Operands<Kernel>& operands, InstructionSet set) {
  const Tensor& any = operands.out[0];
  Sweep<Kernel, T> sweep{.shape = without_empty_chains(shape),
                         .points = any.size(1),
                         .width = any.size(2),
                         .in = {},
                         .out = {}};
  const auto raw = [&](const Tensor& jets) {
    require_shape(jets, {shape.channels, sweep.points, sweep.width}, "a jet");
    TORCH_CHECK(sweep.width == 1 || jets.stride(2) == 1,
                "a jet must be contiguous along its width");
    TORCH_CHECK(jets.device() == any.device(), "a kernel's jets must be on one device");
    return Strided<T>{jets.data_ptr<T>(), jets.stride(0), jets.stride(1)};
  };
  std::ranges::transform(operands.in, sweep.in.begin(), raw);
  std::ranges::transform(operands.out, sweep.out.begin(), raw);
  if (any.is_cpu()) return sweep_on_cpu(sweep, set);
#ifdef RESIDUA_CUDA
  const c10::DeviceGuard guard(any.device());
  launch(sweep, current_cuda_stream(any.device()));
#endif
}

}  // namespace

bool has_fused_kernels(at::Device device) {
  return device.is_cpu() || (device.is_cuda() && is_built_with_cuda());
}

template <class Kernel>
void run_fused(const JetShape& shape, const Operands<Kernel>& operands, InstructionSet set) {
  TORCH_CHECK(has_fused_kernels(operands.out[0].device()), "this device has no fused kernels");
  if (operands.out[0].scalar_type() == at::kFloat) {
    run_typed<Kernel, float>(shape, operands, set);
  } else {
    run_typed<Kernel, double>(shape, operands, set);
  }
}

#define RESIDUA_COMPILE(Kernel) \
  template void run_fused(const JetShape&, const Operands<Kernel>&, InstructionSet);
RESIDUA_FOR_EACH_KERNEL(RESIDUA_COMPILE)

}  // namespace residua
