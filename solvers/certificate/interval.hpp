#pragma once
// Interval arithmetic that rounds outward. An IEEE operation errs by less than one step of the
// doubles, so moving each computed end one step outward encloses the exact result. Every result
// passes through that step's integer arithmetic, so a compiler has nothing to contract or reorder.
//
// tests/solvers/certificate checks the bounds against solutions in 50 digits, and shows that the
// same formula in plain doubles misses them.

#include <algorithm>
#include <bit>
#include <cfenv>
#include <cfloat>
#include <cmath>
#include <cstdint>
#include <limits>

#if defined(__FAST_MATH__) || defined(__ASSOCIATIVE_MATH__) || defined(__RECIPROCAL_MATH__) || \
    __FINITE_MATH_ONLY__ || FLT_EVAL_METHOD != 0
#error "The certificate needs IEEE doubles: compile without fast-math and excess precision."
#endif

namespace residua {

/// std::nextafter(x, +inf), which as a call into the library would dominate the certificate.
inline double step_up(double x) {
  if (x == 0) return std::numeric_limits<double>::denorm_min();
  if (!(x < HUGE_VAL)) return x;
  const auto bits = std::bit_cast<std::int64_t>(x);
  return std::bit_cast<double>(bits + ((bits >> 63) | 1));
}

inline double step_down(double x) { return -step_up(-x); }

/// A real number known to lie in [lower, upper]. An enclosure that is not finite says nothing, and
/// no operation makes it finite again. Valid only while an IeeeArithmetic lives.
struct Interval {
  double lower = 0;
  double upper = 0;

  Interval() = default;
  /// A double stands for itself, exactly.
  Interval(double exact) : lower(exact), upper(exact) {}
  Interval(double low, double high) : lower(low), upper(high) {}

  static Interval unknown() { return {-HUGE_VAL, HUGE_VAL}; }
  static Interval around(double low, double high) { return {step_down(low), step_up(high)}; }
  /// Around four rounded values. A minimum would pass over NaN.
  static Interval around(double a, double b, double c, double d) {
    if (!std::isfinite((a + b) + (c + d))) return unknown();
    return around(std::min(std::min(a, b), std::min(c, d)),
                  std::max(std::max(a, b), std::max(c, d)));
  }

  bool is_finite() const { return std::isfinite(lower) && std::isfinite(upper); }

  friend Interval operator+(Interval a, Interval b) {
    return around(a.lower + b.lower, a.upper + b.upper);
  }
  friend Interval operator-(Interval a, Interval b) {
    return around(a.lower - b.upper, a.upper - b.lower);
  }
  friend Interval operator*(Interval a, Interval b) {
    return around(a.lower * b.lower, a.lower * b.upper, a.upper * b.lower, a.upper * b.upper);
  }
  /// Unknown unless the divisor is surely positive.
  friend Interval operator/(Interval a, Interval b) {
    if (!b.is_finite() || b.lower <= 0) return unknown();
    return around(a.lower / b.lower, a.lower / b.upper, a.upper / b.lower, a.upper / b.upper);
  }
};

/// The root of a number that is known not to be negative, even if its enclosure reaches below zero.
inline Interval root_of(Interval square) {
  if (!square.is_finite() || square.upper < 0) return Interval::unknown();
  return Interval::around(std::sqrt(std::max(square.lower, 0.0)), std::sqrt(square.upper));
}

/// A long sum. Its n ends are added as plain doubles, and then padded by n 2^-52 sum|ends|, which
/// is twice the most that rounding to nearest can lose in any order.
class IntervalSum {
 public:
  void operator+=(Interval term) {
    lower_ += term.lower;
    upper_ += term.upper;
    lower_size_ += std::abs(term.lower);
    upper_size_ += std::abs(term.upper);
    ++count_;
  }

  Interval total() const {
    const Interval slack = static_cast<double>(count_) * 0x1p-52;
    const Interval sum((lower_ - slack * lower_size_).lower, (upper_ + slack * upper_size_).upper);
    return sum.is_finite() ? sum : Interval::unknown();
  }

 private:
  double lower_ = 0;
  double upper_ = 0;
  double lower_size_ = 0;
  double upper_size_ = 0;
  std::int64_t count_ = 0;
};

/// A sum of n products, from its value in plain doubles and from `size`, which is the sum of their
/// magnitudes, rounded likewise, or any bound on that. A factor may itself have been rounded once.
/// The allowance is twice what any order and mode of rounding can lose, flushed results included.
inline Interval rounded_sum(double value, double size, std::int64_t n) {
  const auto count = static_cast<double>(n + 4);
  const double slack = (Interval(count * 0x1p-51) * size + count * 0x1p-1020).upper;
  const Interval sum = value + Interval(-slack, slack);
  return sum.is_finite() ? sum : Interval::unknown();
}

/// While alive, this thread rounds to nearest and keeps denormal numbers, whatever the caller or a
/// library had set. The earlier mode is restored.
class IeeeArithmetic {
 public:
  IeeeArithmetic();
  IeeeArithmetic(const IeeeArithmetic&) = delete;
  IeeeArithmetic& operator=(const IeeeArithmetic&) = delete;
  ~IeeeArithmetic();

  /// Whether trial operations confirm it. Where they do not, nothing can be proved.
  bool holds() const { return holds_; }

 private:
  std::fenv_t earlier_{};
  bool holds_ = false;
};

}  // namespace residua
