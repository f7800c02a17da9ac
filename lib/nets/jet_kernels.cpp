#include "nets/jet_kernels.hpp"

#include <ATen/Parallel.h>

#include <cstring>

#include "nets/simd.hpp"

namespace residua {
namespace {

/// A tensor [channel, point, width] as raw memory.
template <class T>
struct Strided {
  T* data;
  int64_t channel_stride;
  int64_t point_stride;
};

template <class Kernel, class T>
struct Sweep {
  int64_t width;
  std::array<Strided<T>, Kernel::inputs> in;
  std::array<Strided<T>, Kernel::outputs> out;

  /// The kernel on the units from `unit` that fit one V.
  template <class V>
  void apply(const JetShape& shape, int64_t point, int64_t unit) const {
    std::array<Jet<V>, Kernel::inputs> from;
    std::array<Jet<V>, Kernel::outputs> to;
    for (int k = 0; k < Kernel::inputs; ++k) {
      const T* source = in[k].data + point * in[k].point_stride + unit;
      int c = 0;
      do {
        std::memcpy(&from[k][c], source + c * in[k].channel_stride, sizeof(V));
      } while (++c < shape.channels);
    }
    Kernel::template apply<SimdMath<T>>(shape, from.data(), to.data());
    for (int k = 0; k < Kernel::outputs; ++k) {
      T* target = out[k].data + point * out[k].point_stride + unit;
      for (int c = 0; c < shape.channels; ++c) {
        std::memcpy(target + c * out[k].channel_stride, &to[k][c], sizeof(V));
      }
    }
  }

  void points(const JetShape& shape, int64_t begin, int64_t end) const {
    using Vector = Simd<T>::Vector;
    constexpr int64_t lanes = sizeof(Vector) / sizeof(T);
    for (int64_t point = begin; point < end; ++point) {
      int64_t unit = 0;
      for (; unit + lanes <= width; unit += lanes) apply<Vector>(shape, point, unit);
      for (; unit < width; ++unit) apply<T>(shape, point, unit);
    }
  }
};

/// If the channels are u, u_x and a sum with u_xx, as for diffusion in one dimension, the weight of
/// u_xx in that sum; otherwise 0.
double diffusion_weight(const JetShape& shape) {
  if (shape.channels != 3 || shape.collapsed != 2) return 0;
  for (const JetShape::Chain& chain : shape.chains) {
    if (chain.order == 1) return chain.next_weight;
  }
  return 0;
}

#ifdef __x86_64__
// The sweep is taken by value, so that the compiler knows no store can change it. It is told the
// commonest shape as a constant too, and then keeps the jets in registers.
template <class S>
[[gnu::flatten, gnu::target("avx2,fma")]] void sweep_avx2(S sweep, JetShape shape, int64_t begin,
                                                          int64_t end) {
  if (const double weight = diffusion_weight(shape); weight != 0) {
    const JetShape diffusion{.channels = 3,
                             .collapsed = 2,
                             .chain_count = 1,
                             .chains = {{{.first = 1, .order = 1, .next_weight = weight}}}};
    return sweep.points(diffusion, begin, end);
  }
  sweep.points(shape, begin, end);
}
#endif

template <class S>
void sweep_points(const S& sweep, const JetShape& shape, int64_t begin, int64_t end) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    return sweep_avx2(sweep, shape, begin, end);
  }
#endif
  sweep.points(shape, begin, end);
}

template <class Kernel, class T>
void run_typed(const JetShape& shape, const Operands<Kernel>& operands) {
  const int64_t points = operands.out[0].size(1);
  const int64_t width = operands.out[0].size(2);
  const auto raw = [&](const Tensor& jets) {
    require_shape(jets, {shape.channels, points, width}, "a jet");
    TORCH_CHECK(width == 1 || jets.stride(2) == 1, "a jet must be contiguous along its width");
    return Strided<T>{jets.data_ptr<T>(), jets.stride(0), jets.stride(1)};
  };
  Sweep<Kernel, T> sweep{.width = width, .in = {}, .out = {}};
  std::ranges::transform(operands.in, sweep.in.begin(), raw);
  std::ranges::transform(operands.out, sweep.out.begin(), raw);
  const int64_t grain = 1 + 16384 / (width * shape.channels);
  at::parallel_for(0, points, grain,
                   [&](int64_t begin, int64_t end) { sweep_points(sweep, shape, begin, end); });
}

}  // namespace

template <class Kernel>
void run_fused(const JetShape& shape, const Operands<Kernel>& operands) {
  if (operands.out[0].scalar_type() == at::kFloat) {
    run_typed<Kernel, float>(shape, operands);
  } else {
    run_typed<Kernel, double>(shape, operands);
  }
}

template void run_fused(const JetShape&, const Operands<TanhKernel>&);
template void run_fused(const JetShape&, const Operands<TanhAdjointKernel>&);
template void run_fused(const JetShape&, const Operands<WavesKernel>&);
template void run_fused(const JetShape&, const Operands<WavesAdjointKernel>&);
template void run_fused(const JetShape&, const Operands<GateKernel>&);
template void run_fused(const JetShape&, const Operands<GateAdjointKernel>&);

}  // namespace residua
