#pragma once
// The pointwise mathematics of jets, written once. V is whatever holds one channel: a number, a
// SIMD vector of neighbouring units, or a whole tensor. So nothing here branches on a V, or
// updates one in place.

#include <array>
#include <cmath>

#include "nets/jet_shape.hpp"

namespace residua {

/// A quantity with its input derivatives, indexed by channel.
template <class V>
using Jet = std::array<V, max_channels>;

/// y = f(z), by Faa di Bruno's formula, from f and its first four derivatives at z's value.
template <class V>
constexpr void compose(const JetShape& shape, const std::array<V, 5>& f, const Jet<V>& z,
                       Jet<V>& y) {
  y[0] = f[0];
  for (int i = 0; i < shape.chain_count; ++i) {
    const int order = shape.chains[i].order;
    const int c = shape.chains[i].first - 1;  // Order k is in channel c + k.
    const V& z1 = z[c + 1];
    y[c + 1] = f[1] * z1;
    if (order == 1) continue;
    const V& z2 = z[c + 2];
    const V z11 = z1 * z1;
    y[c + 2] = f[1] * z2 + f[2] * z11;
    if (order == 2) continue;
    const V& z3 = z[c + 3];
    y[c + 3] = f[1] * z3 + 3 * f[2] * z1 * z2 + f[3] * z11 * z1;
    if (order == 3) continue;
    y[c + 4] = f[1] * z[c + 4] + f[2] * (4 * z1 * z3 + 3 * z2 * z2) + 6 * f[3] * z11 * z2 +
               f[4] * z11 * z11;
  }
  for (int i = 0; i < shape.pair_count; ++i) {
    const auto [ab, a, b] = shape.pairs[i];
    y[ab] = f[1] * z[ab] + f[2] * z[a] * z[b];
  }
}

/// y = p q, by Leibniz's rule.
template <class V>
constexpr void multiply(const JetShape& shape, const Jet<V>& p, const Jet<V>& q, Jet<V>& y) {
  const V& p0 = p[0];
  const V& q0 = q[0];
  y[0] = p0 * q0;
  for (int i = 0; i < shape.chain_count; ++i) {
    const int order = shape.chains[i].order;
    const int c = shape.chains[i].first - 1;
    y[c + 1] = p0 * q[c + 1] + p[c + 1] * q0;
    if (order == 1) continue;
    y[c + 2] = p0 * q[c + 2] + 2 * p[c + 1] * q[c + 1] + p[c + 2] * q0;
    if (order == 2) continue;
    y[c + 3] = p0 * q[c + 3] + 3 * (p[c + 1] * q[c + 2] + p[c + 2] * q[c + 1]) + p[c + 3] * q0;
    if (order == 3) continue;
    y[c + 4] = p0 * q[c + 4] + 4 * (p[c + 1] * q[c + 3] + p[c + 3] * q[c + 1]) +
               6 * p[c + 2] * q[c + 2] + p[c + 4] * q0;
  }
  for (int i = 0; i < shape.pair_count; ++i) {
    const auto [ab, a, b] = shape.pairs[i];
    y[ab] = p0 * q[ab] + p[a] * q[b] + p[b] * q[a] + p[ab] * q0;
  }
}

/// The adjoint of q -> p q: from the sensitivity `dy` to the product, the sensitivity `dq` to q.
/// Along a chain, dq_j = sum over k >= j of binomial(k, j) p_(k-j) dy_k.
template <class V>
constexpr void multiply_adjoint(const JetShape& shape, const Jet<V>& p, const Jet<V>& dy,
                                Jet<V>& dq) {
  const V& p0 = p[0];
  V value = p0 * dy[0];
  for (int c = 1; c < shape.channels; ++c) {
    value = value + p[c] * dy[c];
    dq[c] = p0 * dy[c];
  }
  dq[0] = value;
  for (int i = 0; i < shape.chain_count; ++i) {
    const int order = shape.chains[i].order;
    const int c = shape.chains[i].first - 1;
    if (order == 1) continue;
    dq[c + 1] = dq[c + 1] + 2 * p[c + 1] * dy[c + 2];
    if (order == 2) continue;
    dq[c + 1] = dq[c + 1] + 3 * p[c + 2] * dy[c + 3];
    dq[c + 2] = dq[c + 2] + 3 * p[c + 1] * dy[c + 3];
    if (order == 3) continue;
    dq[c + 1] = dq[c + 1] + 4 * p[c + 3] * dy[c + 4];
    dq[c + 2] = dq[c + 2] + 6 * p[c + 2] * dy[c + 4];
    dq[c + 3] = dq[c + 3] + 4 * p[c + 1] * dy[c + 4];
  }
  for (int i = 0; i < shape.pair_count; ++i) {
    const auto [ab, a, b] = shape.pairs[i];
    dq[a] = dq[a] + p[b] * dy[ab];
    dq[b] = dq[b] + p[a] * dy[ab];
  }
}

// Kernels. Each maps `inputs` jets to `outputs` jets, with `Math::tanh` as the tanh of a V. An
// activation's adjoint is a product's, since dy = f'(z) dz holds for whole jets; and f'(z) follows
// from the outputs, so pre-activations are never kept.

/// z -> tanh(z).
struct TanhKernel {
  static constexpr int inputs = 1, outputs = 1;

  template <class Math, class V>
  static constexpr void apply(const JetShape& shape, const Jet<V>* in, Jet<V>* out) {
    const V t = Math::tanh(in[0][0]);
    const V t2 = t * t;
    const V s = 1 - t2;
    compose<V>(shape, {t, s, -2 * t * s, s * (6 * t2 - 2), t * s * (16 - 24 * t2)}, in[0], out[0]);
  }
};

/// y = tanh(z), dy -> dz.
struct TanhAdjointKernel {
  static constexpr int inputs = 2, outputs = 1;

  template <class Math, class V>
  static constexpr void apply(const JetShape& shape, const Jet<V>* in, Jet<V>* out) {
    // tanh' = 1 - y^2
    Jet<V> slope;
    multiply(shape, in[0], in[0], slope);
    slope[0] = 1 - slope[0];
    for (int c = 1; c < shape.channels; ++c) slope[c] = -slope[c];
    multiply_adjoint(shape, slope, in[1], out[0]);
  }
};

/// z, and the cosine and sine of its value -> cos(z), sin(z).
struct WavesKernel {
  static constexpr int inputs = 3, outputs = 2;

  template <class Math, class V>
  static constexpr void apply(const JetShape& shape, const Jet<V>* in, Jet<V>* out) {
    const V& c = in[1][0];
    const V& s = in[2][0];
    compose<V>(shape, {c, -s, -c, s, c}, in[0], out[0]);
    compose<V>(shape, {s, c, -s, -c, s}, in[0], out[1]);
  }
};

/// cos(z), sin(z), dcos, dsin -> dz.
struct WavesAdjointKernel {
  static constexpr int inputs = 4, outputs = 1;

  template <class Math, class V>
  static constexpr void apply(const JetShape& shape, const Jet<V>* in, Jet<V>* out) {
    Jet<V> through_cos;
    multiply_adjoint(shape, in[1], in[2], through_cos);
    multiply_adjoint(shape, in[0], in[3], out[0]);
    for (int c = 0; c < shape.channels; ++c) out[0][c] = out[0][c] - through_cos[c];
  }
};

/// a, u, v -> a u + (1 - a) v.
struct GateKernel {
  static constexpr int inputs = 3, outputs = 1;

  template <class Math, class V>
  static constexpr void apply(const JetShape& shape, const Jet<V>* in, Jet<V>* out) {
    Jet<V> gap;
    gap[0] = in[1][0] - in[2][0];
    for (int c = 1; c < shape.channels; ++c) gap[c] = in[1][c] - in[2][c];
    multiply(shape, in[0], gap, out[0]);
    for (int c = 0; c < shape.channels; ++c) out[0][c] = out[0][c] + in[2][c];
  }
};

/// a, u, v, dy, and the sums du, dv so far -> da, and those sums with this gate's share.
struct GateAdjointKernel {
  static constexpr int inputs = 6, outputs = 3;

  template <class Math, class V>
  static constexpr void apply(const JetShape& shape, const Jet<V>* in, Jet<V>* out) {
    const Jet<V>& dy = in[3];
    Jet<V> gap;
    gap[0] = in[1][0] - in[2][0];
    for (int c = 1; c < shape.channels; ++c) gap[c] = in[1][c] - in[2][c];
    multiply_adjoint(shape, gap, dy, out[0]);
    Jet<V> dgap;
    multiply_adjoint(shape, in[0], dy, dgap);
    for (int c = 0; c < shape.channels; ++c) {
      out[1][c] = in[4][c] + dgap[c];
      out[2][c] = in[5][c] + dy[c] - dgap[c];
    }
  }
};

}  // namespace residua
