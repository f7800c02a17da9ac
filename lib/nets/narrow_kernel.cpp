#include "nets/narrow_kernel.hpp"

#include <algorithm>
#include <cstring>
#include <memory>
#include <utility>

#include "nets/jet_math.hpp"
#include "nets/simd.hpp"

namespace residua {
namespace {

using std::int64_t;

/// Calls `work` with each of 0, ..., count - 1, unrolled, so that what they index stays in
/// registers.
template <int count, class Work>
void unrolled(const Work& work) {
  [&]<int... k>(std::integer_sequence<int, k...>) {
    (work(k), ...);
  }(std::make_integer_sequence<int, count>());
}

/// One number for each of some neighbouring points. It is several vectors, whose independent
/// arithmetic hides latencies and the loops over a shape's channels.
template <int bytes>
struct alignas(64) Pack {
  using Vector = Simd<double, bytes>::Vector;
  static constexpr int vectors = 4;
  static constexpr int points = vectors * Simd<double, bytes>::lanes;

  Vector v[vectors];

  template <class Entry>
  static Pack of(const Entry& entry) {
    Pack pack;
    unrolled<vectors>([&](int k) { pack.v[k] = entry(k); });
    return pack;
  }

  friend Pack operator+(const Pack& a, const Pack& b) {
    return of([&](int k) { return a.v[k] + b.v[k]; });
  }
  friend Pack operator+(const Pack& a, double b) {
    return of([&](int k) { return a.v[k] + b; });
  }
  friend Pack operator*(const Pack& a, const Pack& b) {
    return of([&](int k) { return a.v[k] * b.v[k]; });
  }
  friend Pack operator*(double a, const Pack& b) {
    return of([&](int k) { return a * b.v[k]; });
  }
  friend Pack operator-(const Pack& a) {
    return of([&](int k) { return -a.v[k]; });
  }
  friend Pack operator-(double a, const Pack& b) {
    return of([&](int k) { return a - b.v[k]; });
  }
  friend Pack operator-(const Pack& a, double b) {
    return of([&](int k) { return a.v[k] - b; });
  }

  static Pack tanh(const Pack& x) {
    return of([&](int k) { return SimdMath<double, bytes>::tanh(x.v[k]); });
  }

  /// From `count` numbers that lie `stride` apart; the other points get zero.
  void load(const double* source, int count, int64_t stride) {
    if (count == points && stride == 1) {
      std::memcpy(v, source, sizeof(v));
      return;
    }
    alignas(64) std::array<double, points> numbers{};
    for (int i = 0; i < count; ++i) numbers[i] = source[i * stride];
    std::memcpy(v, numbers.data(), sizeof(v));
  }

  void store(double* target, int count) const {
    if (count == points) {
      unrolled<vectors>([&](int k) { Unaligned::store(target + k * points / vectors, v[k]); });
    } else {
      const Pack copy = *this;
      std::memcpy(target, copy.v, count * sizeof(double));
    }
  }
};

/// A pass over one pack of points after another.
template <int bytes>
class PackSweep {
 public:
  explicit PackSweep(const NarrowPass& pass) : pass_(pass), channels_(pass.shape.channels) {
    int widest = pass.layers.front().inputs;
    for (const NarrowPass::Layer& layer : pass.layers) widest = std::max(widest, layer.outputs);
    width_ = widest;
    const std::size_t kept = pass.seed_count > 0 ? 2 * pass.layers.size() + 1 : 0;
    memory_ = std::make_unique_for_overwrite<V[]>((2 + kept) * width_ * stride());
  }

  void run() {
    for (first_ = 0; first_ < pass_.points; first_ += V::points) {
      count_ = static_cast<int>(std::min<int64_t>(V::points, pass_.points - first_));
      forward();
      for (int64_t seed = 0; seed < pass_.seed_count; ++seed) backward(seed);
    }
  }

 private:
  using V = Pack<bytes>;

  /// The jets of a signal's units, one after another.
  struct Units {
    V* data;
    int stride;

    V* operator[](int unit) const { return data + unit * stride; }
    Units operator+(int skipped) const { return {(*this)[skipped], stride}; }
  };

  /// Odd, so that the units' channels spread over the cache.
  int stride() const { return channels_ | 1; }
  Units units(std::size_t place) { return {&memory_[place * width_ * stride()], stride()}; }

  /// Two signals that take turns.
  Units scratch(std::size_t turn) { return units(turn % 2); }
  /// A layer's input, and the slope f'(z) of its activation. Only a Jacobian keeps them.
  Units signal(std::size_t layer) {
    return pass_.seed_count > 0 ? units(2 + 2 * layer) : scratch(layer);
  }
  Units slope(std::size_t layer) { return units(3 + 2 * layer); }

  /// y_j = sum_i w(i, j) x_i for the `tile` units from y on, with w(i, j) at w + i by_i + j by_j.
  template <int tile>
  void multiply_tile(Units x, int inputs, const double* w, int by_i, int by_j, Units y) {
    for (int c = 0; c < channels_; ++c) {
      V sums[tile];
      unrolled<tile>([&](int j) { sums[j] = w[j * by_j] * x[0][c]; });
      for (int i = 1; i < inputs; ++i) {
        unrolled<tile>([&](int j) { sums[j] = sums[j] + w[i * by_i + j * by_j] * x[i][c]; });
      }
      unrolled<tile>([&](int j) { y[j][c] = V::of([&](int k) { return sums[j].v[k]; }); });
    }
  }

  void multiply_units(Units x, int inputs, const double* w, int by_i, int by_j, Units y,
                      int outputs) {
    constexpr int tile = bytes == 64 ? 4 : 2;
    int j = 0;
    for (; j + tile <= outputs; j += tile) {
      multiply_tile<tile>(x, inputs, w + j * by_j, by_i, by_j, y + j);
    }
    for (; j + 2 <= outputs; j += 2) multiply_tile<2>(x, inputs, w + j * by_j, by_i, by_j, y + j);
    if (j < outputs) multiply_tile<1>(x, inputs, w + j * by_j, by_i, by_j, y + j);
  }

  /// y = f(z), and the jet of f'(z) if `derivative` is not null.
  void activate(Activation f, V* z, V* y, V* derivative) {
    const JetShape& shape = pass_.shape;
    if (f == Activation::tanh) {
      TanhKernel::apply<V>(shape, &z, &y);
      if (derivative) tanh_slope(shape, y, derivative);
      return;
    }
    V c;
    V s;
    unrolled<V::vectors>([&](int k) { SimdMath<double, bytes>::waves(z[0].v[k], c.v[k], s.v[k]); });
    compose<V>(shape, {s, c, -s, -c, s}, z, y);
    if (derivative) compose<V>(shape, {c, -s, -c, s, c}, z, derivative);
  }

  void forward() {
    const int embedded = pass_.layers.front().inputs;
    for (int c = 0; c < channels_; ++c) {
      for (int i = 0; i < embedded; ++i) {
        signal(0)[i][c].load(pass_.inputs + (c * pass_.points + first_) * embedded + i, count_,
                             embedded);
      }
    }
    for (std::size_t l = 0; l < pass_.layers.size(); ++l) {
      const NarrowPass::Layer& layer = pass_.layers[l];
      Units y = signal(l + 1);
      multiply_units(signal(l), layer.inputs, pass_.theta + layer.weight, layer.outputs, 1, y,
                     layer.outputs);
      for (int j = 0; j < layer.outputs; ++j) {
        y[j][0] = y[j][0] + pass_.theta[layer.bias + j];
        if (layer.activation == Activation::none) continue;
        copy(y[j], unit_.data());
        activate(layer.activation, unit_.data(), y[j],
                 pass_.seed_count > 0 ? slope(l)[j] : nullptr);
      }
    }
    if (!pass_.outputs) return;
    const int fields = pass_.layers.back().outputs;
    for (int c = 0; c < channels_; ++c) {
      for (int f = 0; f < fields; ++f) {
        signal(pass_.layers.size())[f][c].store(
            pass_.outputs + (c * fields + f) * pass_.points + first_, count_);
      }
    }
  }

  void backward(int64_t seed) {
    const int fields = pass_.layers.back().outputs;
    for (int c = 0; c < channels_; ++c) {
      for (int f = 0; f < fields; ++f) {
        scratch(pass_.layers.size())[f][c].load(
            pass_.seeds + ((seed * channels_ + c) * fields + f) * pass_.points + first_, count_, 1);
      }
    }
    double* rows = pass_.jacobian + seed * pass_.seed_stride + first_;
    for (std::size_t l = pass_.layers.size(); l-- > 0;) {
      const NarrowPass::Layer& layer = pass_.layers[l];
      Units d = scratch(l + 1);
      for (int j = 0; j < layer.outputs; ++j) {
        if (layer.activation != Activation::none) {
          V* dz = d[j];
          copy(dz, unit_.data());
          multiply_adjoint(pass_.shape, slope(l)[j], unit_.data(), dz);
        }
        d[j][0].store(rows + (layer.bias + j) * pass_.jacobian_stride, count_);
      }
      write_outer(signal(l), d, layer, rows + layer.weight * pass_.jacobian_stride);
      if (l == 0) break;
      multiply_units(d, layer.outputs, pass_.theta + layer.weight, 1, layer.outputs, scratch(l),
                     layer.inputs);
    }
  }

  /// The derivative by W_ij is the sum over channels of a_i d_j.
  void write_outer(Units a, Units d, const NarrowPass::Layer& layer, double* rows) {
    for (int i = 0; i < layer.inputs; ++i) {
      for (int j = 0; j < layer.outputs; ++j, rows += pass_.jacobian_stride) {
        V sum = a[i][0] * d[j][0];
        for (int c = 1; c < channels_; ++c) sum = sum + a[i][c] * d[j][c];
        sum.store(rows, count_);
      }
    }
  }

  void copy(const V* from, V* to) const {
    for (int c = 0; c < channels_; ++c) to[c] = V::of([&](int k) { return from[c].v[k]; });
  }

  const NarrowPass& pass_;
  int channels_;
  std::size_t width_;
  std::unique_ptr<V[]> memory_;
  Jet<V> unit_;
  int64_t first_ = 0;
  int count_ = 0;
};

struct PackWork {
  const NarrowPass& pass;

  template <int bytes>
  void run() const {
    PackSweep<bytes>(pass).run();
  }
};

}  // namespace

void NarrowPass::compute(InstructionSet set) const { run_with(set, PackWork{*this}); }

}  // namespace residua
