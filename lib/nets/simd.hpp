#pragma once
// SIMD vectors in the compiler's generic form, so that one source serves every instruction set.

#include <cmath>
#include <concepts>
#include <cstdint>
#include <cstring>
#include <limits>
#include <numbers>
#include <type_traits>

namespace residua {

template <class T, int bytes = 32>
struct Simd {
  using Word = std::conditional_t<std::same_as<T, float>, std::uint32_t, std::uint64_t>;
  using Vector [[gnu::vector_size(bytes)]] = T;
  using Bits [[gnu::vector_size(bytes)]] = Word;
  static constexpr int lanes = bytes / sizeof(T);
  static constexpr int taylor_terms = std::same_as<T, float> ? 7 : 13;
};

/// Moves numbers, or vectors of them, from and to addresses of any alignment.
struct Unaligned {
  template <class V>
  static V load(const void* source) {
    V v;
    std::memcpy(&v, source, sizeof(V));
    return v;
  }
  template <class V>
  static void store(void* target, const V& v) {
    std::memcpy(target, &v, sizeof(V));
  }
};

/// Elementary functions of a T, or of a vector of them.
template <class T, int bytes = 32>
struct SimdMath {
  using Word = Simd<T, bytes>::Word;
  using Vector = Simd<T, bytes>::Vector;
  using Bits = Simd<T, bytes>::Bits;

  static T tanh(T x) { return std::tanh(x); }

  /// tanh x = e / (e + 2), with e = exp(2x) - 1, to a few units in the last place. It is several
  /// times faster than LibTorch's, which would take a quarter of a small network's step.
  static Vector tanh(const Vector& x) {
    const Vector y = clamped(2 * x, 40);  // tanh(20) rounds to 1.

    // y = n log 2 + r. Adding `shifter` rounds to an integer, and leaves it in the low bits.
    constexpr int mantissa_bits = std::numeric_limits<T>::digits - 1;
    constexpr T shifter = T{1.5} * static_cast<T>(std::uint64_t{1} << mantissa_bits);
    constexpr T log2_high = 0.693359375;  // Few bits, so that n times it is exact.
    constexpr T log2_low = static_cast<T>(-2.121944400546905827679e-4);
    const Vector shifted = y * static_cast<T>(1.4426950408889634074) + shifter;
    const Vector n = shifted - shifter;
    const Vector r = (y - n * log2_high) - n * log2_low;

    // exp(y) - 1 = 2^n (exp(r) - 1) + (2^n - 1)
    constexpr unsigned exponent_bias = std::numeric_limits<T>::max_exponent - 1;
    const Bits power_bits = (__builtin_bit_cast(Bits, shifted) + exponent_bias) << mantissa_bits;
    const auto power = __builtin_bit_cast(Vector, power_bits);
    const Vector e = power * (r + r * r * series<2>(r, T{0.5})) + (power - 1);
    return e / (e + 2);
  }

  /// cos x and sin x, to an absolute error of a few times 1e-16 (1 + |x|).
  static void waves(const Vector& x, Vector& cosine, Vector& sine)
    requires std::same_as<T, double>
  {
    // x = n pi + r, rounded as in tanh. An odd n changes both signs.
    constexpr T shifter = 0x1.8p52;
    constexpr T pi_high = 0x1.921fb54p1;
    constexpr T pi_low = 0x1.10b4611a62633p-29;
    const Vector shifted = x * std::numbers::inv_pi + shifter;
    const Vector n = shifted - shifter;
    const Vector r = (x - n * pi_high) - n * pi_low;
    const Bits sign = __builtin_bit_cast(Bits, shifted) << 63;
    const auto signed_as_n = [&](const Vector& v) {
      return __builtin_bit_cast(Vector, __builtin_bit_cast(Bits, v) ^ sign);
    };
    cosine = signed_as_n(alternating_series<0>(r * r, 1));
    sine = signed_as_n(r * alternating_series<1>(r * r, 1));
  }

 private:
  /// 1/k! - s/(k+2)! + s^2/(k+4)! - ..., given its first term.
  template <int k>
  static Vector alternating_series(const Vector& s, T coefficient) {
    if constexpr (k >= 20) {
      return Vector{} + coefficient;
    } else {
      return coefficient + s * alternating_series<k + 2>(s, -coefficient / ((k + 1) * (k + 2)));
    }
  }

  /// x within [-limit, limit], or NaN if it was. It works on the bits, since GCC compiles a
  /// comparison of vectors lane by lane when that is inlined into a function for AVX-512.
  static Vector clamped(const Vector& x, T limit) {
    constexpr int top = 8 * sizeof(T) - 1;
    constexpr Word sign = Word{1} << top;
    constexpr auto infinity = __builtin_bit_cast(Word, std::numeric_limits<T>::infinity());
    const auto bound = __builtin_bit_cast(Word, limit);
    const auto bits = __builtin_bit_cast(Bits, x);
    const Bits size = bits & ~sign;
    const Bits kept = -(((size - bound) | (infinity - size)) >> top);
    return __builtin_bit_cast(Vector, (bits & (kept | sign)) | (bound & ~kept));
  }

  /// 1/k! + r/(k+1)! + r^2/(k+2)! + ..., given 1/k!.
  template <int k>
  static Vector series(const Vector& r, T coefficient) {
    if constexpr (k == Simd<T>::taylor_terms) {
      return Vector{} + coefficient;
    } else {
      return coefficient + r * series<k + 1>(r, coefficient / (k + 1));
    }
  }
};

}  // namespace residua
