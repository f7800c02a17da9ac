#pragma once
// The pointwise mathematics of jets, written once. V is whatever holds one channel: a number, a
// SIMD vector of neighbouring units, or a whole tensor. So nothing here branches on a V, or
// updates one in place.

#include <array>
#include <type_traits>
#include <utility>

#include "nets/jet_shape.hpp"

namespace residua {

/// A quantity with its input derivatives, indexed by channel.
template <class V>
using Jet = std::array<V, max_channels>;

/// What holds one channel of J, which is a `Jet`, a shorter array or a pointer to channels.
template <class J>
using Channel = std::remove_cvref_t<decltype(std::declval<J>()[0])>;

/// The weight times v, in v's own precision.
template <class V>
constexpr V weighted(double weight, const V& v) {
  if constexpr (std::is_class_v<V>) {
    return weight * v;
  } else if constexpr (std::is_arithmetic_v<V>) {
    return static_cast<V>(weight) * v;
  } else {
    return static_cast<std::remove_cvref_t<decltype(v[0])>>(weight) * v;
  }
}

// Each rule below has two parts. The first is linear in a channel's own entry and is the same for
// all channels, which is why derivatives can share one. The second holds the products of lower
// derivatives: along a chain, where order k is in channel c + k, and over the subsets of a mixed
// derivative's differentiations. A `shape` is a JetShape, or a smaller type with its members.

/// Calls `add(channel, k, c, weigh)` for each order k >= 2 along each chain, where `channel` holds
/// that derivative and `weigh` gives a term its weight there.
template <class V, class Add>
constexpr void for_higher_orders(const auto& shape, const Add& add) {
  for (int i = 0; i < shape.chain_count; ++i) {
    const JetShape::Chain& chain = shape.chains[i];
    const int c = chain.first - 1;
    for (int k = 2; k <= chain.order; ++k) add(c + k, k, c, [](const V& term) { return term; });
    if (chain.order > 0 && chain.next_weight != 0) {
      add(shape.collapsed, chain.order + 1, c,
          [&](const V& term) { return weighted(chain.next_weight, term); });
    }
  }
}

/// y = f(z), by Faa di Bruno's formula, from f and its first four derivatives at z's value.
template <class V, class J>
constexpr void compose(const auto& shape, const std::array<V, 5>& f, const J& z, J& y) {
  y[0] = f[0];
  for (int c = 1; c < shape.channels; ++c) y[c] = f[1] * z[c];
  for_higher_orders<V>(shape, [&](int top, int k, int c, const auto& weigh) {
    const V& z1 = z[c + 1];
    if (k == 2) {
      y[top] = y[top] + weigh(f[2] * z1 * z1);
    } else if (k == 3) {
      y[top] = y[top] + weigh(3 * f[2] * z1 * z[c + 2] + f[3] * z1 * z1 * z1);
    } else {
      const V& z2 = z[c + 2];
      y[top] = y[top] + weigh(f[2] * (4 * z1 * z[c + 3] + 3 * z2 * z2) +
                              z1 * z1 * (6 * f[3] * z2 + f[4] * z1 * z1));
    }
  });
  for (int i = 0; i < shape.mixed_count; ++i) {
    const JetShape::Mixed& mixed = shape.mixed[i];
    const int top = mixed.channels[mixed.all()];
    const auto d = [&](int subset) -> const V& { return z[mixed.channels[subset]]; };
    // A partition of the differentiations into k subsets has the factor f[k].
    if (mixed.order == 2) {
      y[top] = y[top] + f[2] * d(1) * d(2);
    } else if (mixed.order == 3) {
      y[top] =
          y[top] + f[2] * (d(1) * d(6) + d(2) * d(5) + d(3) * d(4)) + f[3] * d(1) * d(2) * d(4);
    } else {
      V in_two = d(1) * d(14);
      for (int s = 2; s < 8; ++s) in_two = in_two + d(s) * d(15 - s);
      const V front = d(1) * d(2);
      const V back = d(4) * d(8);
      const V in_three = front * d(12) + back * d(3) + d(1) * (d(4) * d(10) + d(8) * d(6)) +
                         d(2) * (d(4) * d(9) + d(8) * d(5));
      y[top] = y[top] + f[2] * in_two + f[3] * in_three + f[4] * front * back;
    }
  }
}

/// y = p q, by Leibniz's rule.
template <class J, class V = Channel<J>>
constexpr void multiply(const auto& shape, const J& p, const J& q, J& y) {
  y[0] = p[0] * q[0];
  for (int c = 1; c < shape.channels; ++c) y[c] = p[0] * q[c] + p[c] * q[0];
  for_higher_orders<V>(shape, [&](int top, int k, int c, const auto& weigh) {
    if (k == 2) {
      y[top] = y[top] + weigh(2 * p[c + 1] * q[c + 1]);
    } else if (k == 3) {
      y[top] = y[top] + weigh(3 * (p[c + 1] * q[c + 2] + p[c + 2] * q[c + 1]));
    } else {
      y[top] =
          y[top] + weigh(4 * (p[c + 1] * q[c + 3] + p[c + 3] * q[c + 1]) + 6 * p[c + 2] * q[c + 2]);
    }
  });
  for (int i = 0; i < shape.mixed_count; ++i) {
    const auto& of = shape.mixed[i].channels;
    const int all = shape.mixed[i].all();
    for (int s = 1; s < all; ++s) y[of[all]] = y[of[all]] + p[of[s]] * q[of[all - s]];
  }
}

/// The adjoint of q -> p q: from the sensitivity `dy` to the product, the sensitivity `dq` to q.
/// Along a chain, dq_j = sum over k >= j of binomial(k, j) p_(k-j) dy_k.
template <class J, class V = Channel<J>>
constexpr void multiply_adjoint(const auto& shape, const J& p, const J& dy, J& dq) {
  V value = p[0] * dy[0];
  for (int c = 1; c < shape.channels; ++c) {
    value = value + p[c] * dy[c];
    dq[c] = p[0] * dy[c];
  }
  dq[0] = value;
  for_higher_orders<V>(shape, [&](int top, int k, int c, const auto& weigh) {
    const V dy_k = weigh(dy[top]);
    if (k == 2) {
      dq[c + 1] = dq[c + 1] + 2 * p[c + 1] * dy_k;
    } else if (k == 3) {
      dq[c + 1] = dq[c + 1] + 3 * p[c + 2] * dy_k;
      dq[c + 2] = dq[c + 2] + 3 * p[c + 1] * dy_k;
    } else {
      dq[c + 1] = dq[c + 1] + 4 * p[c + 3] * dy_k;
      dq[c + 2] = dq[c + 2] + 6 * p[c + 2] * dy_k;
      dq[c + 3] = dq[c + 3] + 4 * p[c + 1] * dy_k;
    }
  });
  for (int i = 0; i < shape.mixed_count; ++i) {
    const auto& of = shape.mixed[i].channels;
    const int all = shape.mixed[i].all();
    for (int s = 1; s < all; ++s) dq[of[s]] = dq[of[s]] + p[of[all - s]] * dy[of[all]];
  }
}

/// tanh'(z) = 1 - y^2, from y = tanh(z).
template <class J>
constexpr void tanh_slope(const auto& shape, const J& y, J& slope) {
  multiply(shape, y, y, slope);
  slope[0] = 1 - slope[0];
  for (int c = 1; c < shape.channels; ++c) slope[c] = -slope[c];
}

// Kernels. Each maps `inputs` jets to `outputs` jets, with `Math::tanh` as the tanh of a V. An
// activation's adjoint is a product's, since dy = f'(z) dz holds for whole jets; and f'(z) follows
// from the outputs, so pre-activations are never kept.

/// z -> tanh(z).
struct TanhKernel {
  static constexpr int inputs = 1, outputs = 1;

  template <class Math, class J, class V = Channel<J>>
  static constexpr void apply(const auto& shape, const J* in, J* out) {
    const V t = Math::tanh(in[0][0]);
    const V t2 = t * t;
    const V s = 1 - t2;
    compose<V>(shape, {t, s, -2 * t * s, s * (6 * t2 - 2), t * s * (16 - 24 * t2)}, in[0], out[0]);
  }
};

/// y = tanh(z), dy -> dz.
struct TanhAdjointKernel {
  static constexpr int inputs = 2, outputs = 1;

  template <class Math, class J, class V = Channel<J>>
  static constexpr void apply(const auto& shape, const J* in, J* out) {
    J slope;
    tanh_slope(shape, in[0], slope);
    multiply_adjoint(shape, slope, in[1], out[0]);
  }
};

/// z, and the cosine and sine of its value -> cos(z), sin(z).
struct WavesKernel {
  static constexpr int inputs = 3, outputs = 2;

  template <class Math, class J, class V = Channel<J>>
  static constexpr void apply(const auto& shape, const J* in, J* out) {
    const V& c = in[1][0];
    const V& s = in[2][0];
    compose<V>(shape, {c, -s, -c, s, c}, in[0], out[0]);
    compose<V>(shape, {s, c, -s, -c, s}, in[0], out[1]);
  }
};

/// cos(z), sin(z), dcos, dsin -> dz.
struct WavesAdjointKernel {
  static constexpr int inputs = 4, outputs = 1;

  template <class Math, class J, class V = Channel<J>>
  static constexpr void apply(const auto& shape, const J* in, J* out) {
    J through_cos;
    multiply_adjoint(shape, in[1], in[2], through_cos);
    multiply_adjoint(shape, in[0], in[3], out[0]);
    for (int c = 0; c < shape.channels; ++c) out[0][c] = out[0][c] - through_cos[c];
  }
};

/// a, u, v -> a u + (1 - a) v.
struct GateKernel {
  static constexpr int inputs = 3, outputs = 1;

  template <class Math, class J, class V = Channel<J>>
  static constexpr void apply(const auto& shape, const J* in, J* out) {
    J gap;
    gap[0] = in[1][0] - in[2][0];
    for (int c = 1; c < shape.channels; ++c) gap[c] = in[1][c] - in[2][c];
    multiply(shape, in[0], gap, out[0]);
    for (int c = 0; c < shape.channels; ++c) out[0][c] = out[0][c] + in[2][c];
  }
};

/// a, u, v, dy, and the sums du, dv so far -> da, and those sums with this gate's share.
struct GateAdjointKernel {
  static constexpr int inputs = 6, outputs = 3;

  template <class Math, class J, class V = Channel<J>>
  static constexpr void apply(const auto& shape, const J* in, J* out) {
    const J& dy = in[3];
    J gap;
    gap[0] = in[1][0] - in[2][0];
    for (int c = 1; c < shape.channels; ++c) gap[c] = in[1][c] - in[2][c];
    multiply_adjoint(shape, gap, dy, out[0]);
    J dgap;
    multiply_adjoint(shape, in[0], dy, dgap);
    for (int c = 0; c < shape.channels; ++c) {
      out[1][c] = in[4][c] + dgap[c];
      out[2][c] = in[5][c] + dy[c] - dgap[c];
    }
  }
};

/// x, h, dy, and alpha in every entry -> dx, dh, and the terms of dalpha, for
/// y = alpha h + (1 - alpha) x.
struct BlendAdjointKernel {
  static constexpr int inputs = 4, outputs = 3;

  template <class Math, class J, class V = Channel<J>>
  static constexpr void apply(const auto& shape, const J* in, J* out) {
    const J& dy = in[2];
    for (int c = 0; c < shape.channels; ++c) {
      out[1][c] = in[3][0] * dy[c];
      out[0][c] = dy[c] - out[1][c];
      out[2][c] = (in[1][c] - in[0][c]) * dy[c];
    }
  }
};

/// Calls MACRO on every kernel, for the files that compile them.
#define RESIDUA_FOR_EACH_KERNEL(MACRO) \
  MACRO(TanhKernel)                    \
  MACRO(TanhAdjointKernel)             \
  MACRO(WavesKernel)                   \
  MACRO(WavesAdjointKernel)            \
  MACRO(GateKernel)                    \
  MACRO(GateAdjointKernel)             \
  MACRO(BlendAdjointKernel)

}  // namespace residua
