#pragma once
// A kernel of jet_math.hpp applied to raw memory. The CPU's loops and the GPU's threads share this
// file, so it knows no tensor, and its functions are constexpr, which lets CUDA call them.

#include <array>
#include <cstdint>

#include "nets/jet_math.hpp"

namespace residua {

/// A tensor [channel, point, width] as raw memory.
template <class T>
struct Strided {
  T* data;
  std::int64_t channel_stride;
  std::int64_t point_stride;
};

template <class Kernel, class T>
struct Sweep {
  JetShape shape;
  std::int64_t points;
  std::int64_t width;
  std::array<Strided<T>, Kernel::inputs> in;
  std::array<Strided<T>, Kernel::outputs> out;

  /// The kernel on the units from `unit` that fit one V. `Known` has room for `shape`'s channels,
  /// and `known` is `Known::of(shape)`. `Memory` has `load<V>(address)` and `store(address, v)`.
  template <class Known, class V, class Math, class Memory>
  constexpr void apply(const auto& known, std::int64_t point, std::int64_t unit) const {
    std::array<std::array<V, Known::room>, Kernel::inputs> from;
    std::array<std::array<V, Known::room>, Kernel::outputs> to;
    for (int k = 0; k < Kernel::inputs; ++k) {
      const T* source = in[k].data + point * in[k].point_stride + unit;
      int c = 0;
      do {
        from[k][c] = Memory::template load<V>(source + c * in[k].channel_stride);
      } while (++c < known.channels);
    }
    Kernel::template apply<Math>(known, from.data(), to.data());
    for (int k = 0; k < Kernel::outputs; ++k) {
      T* target = out[k].data + point * out[k].point_stride + unit;
      for (int c = 0; c < known.channels; ++c) {
        Memory::store(target + c * out[k].channel_stride, to[k][c]);
      }
    }
  }
};

/// Chains of these orders, then a collapsed channel. Told a shape's channels as constants, the
/// compiler keeps the jets in registers.
template <int... orders>
struct KnownShape {
  static constexpr int channels = sizeof...(orders) == 0 ? 1 : (2 + ... + orders);
  /// Branches that these shapes never take index a little past their channels.
  static constexpr int room = channels + max_pure_order;

  /// `shape` has no chain of order 0.
  static constexpr bool describes(const JetShape& shape) {
    [[maybe_unused]] int i = 0;
    return shape.channels == channels && shape.collapsed == channels - 1 &&
           shape.chain_count == sizeof...(orders) && ((shape.chains[i++].order == orders) && ...);
  }

  /// What the kernels read of a JetShape.
  struct Shape {
    int channels = KnownShape::channels;
    int collapsed = KnownShape::channels - 1;
    int chain_count = 0;
    int mixed_count = 0;
    std::array<JetShape::Chain, sizeof...(orders) + 1> chains{};
    const JetShape::Mixed* mixed = nullptr;
  };

  /// A shape that this describes, with all but its weights constant.
  static constexpr Shape of([[maybe_unused]] const JetShape& shape) {
    Shape known;
    [[maybe_unused]] int first = 1;
    ((known.chains[known.chain_count] = {.first = first,
                                         .order = orders,
                                         .next_weight =
                                             shape.chains[known.chain_count].next_weight},
      ++known.chain_count, first += orders),
     ...);
    return known;
  }
};

/// Any shape of at most so many channels.
template <int most>
struct AnyShape {
  static constexpr int room = most;

  // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): a pass owns the shape.
  static constexpr const JetShape& of(const JetShape& shape) { return shape; }
};

/// Calls `use` with the one of these types that knows most about a shape. They cover values alone;
/// equations of second, third and fourth order in one dimension; waves, and diffusion in a plane.
/// Only float32 is worth the time to compile them.
template <class T, class Use>
void with_known_shape(const JetShape& shape, const Use& use) {
  const auto tries = [&]<class Known>(Known known) {
    return Known::describes(shape) && (use(known), true);
  };
  if constexpr (std::is_same_v<T, float>) {
    if (tries(KnownShape<>()) || tries(KnownShape<1>()) || tries(KnownShape<2>()) ||
        tries(KnownShape<3>()) || tries(KnownShape<1, 1>())) {
      return;
    }
  }
#ifdef __CUDACC__
  // A GPU reserves the longest jets for every thread that it can run.
  if (constexpr int usual = 24; shape.channels <= usual) return use(AnyShape<usual>());
#endif
  use(AnyShape<max_channels>());
}

/// Queues a sweep on a CUDA stream. It is defined only in a build with CUDA.
template <class Kernel, class T>
void launch(const Sweep<Kernel, T>& sweep, void* stream);

}  // namespace residua
