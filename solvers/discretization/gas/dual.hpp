#pragma once

#include <cmath>

namespace residua {

/// A number with its derivative in one direction. Comparisons see the values alone, so a
/// computation on dual numbers takes the branches that it would take on doubles.
struct DualNumber {
  double value = 0;
  double slope = 0;

  friend DualNumber operator-(DualNumber a) { return {-a.value, -a.slope}; }
  friend DualNumber operator+(DualNumber a, DualNumber b) {
    return {a.value + b.value, a.slope + b.slope};
  }
  friend DualNumber operator-(DualNumber a, DualNumber b) {
    return {a.value - b.value, a.slope - b.slope};
  }
  friend DualNumber operator*(double a, DualNumber b) { return {a * b.value, a * b.slope}; }
  friend DualNumber operator*(DualNumber a, DualNumber b) {
    return {a.value * b.value, a.slope * b.value + a.value * b.slope};
  }
  friend DualNumber operator/(DualNumber a, DualNumber b) {
    const double quotient = a.value / b.value;
    return {quotient, (a.slope - quotient * b.slope) / b.value};
  }
  friend bool operator<(DualNumber a, DualNumber b) { return a.value < b.value; }

  friend DualNumber abs(DualNumber a) { return std::copysign(1.0, a.value) * a; }
  friend DualNumber sqrt(DualNumber a) {
    const double root = std::sqrt(a.value);
    return {root, a.slope / (2 * root)};
  }
};

inline double value_of(double a) { return a; }
inline double value_of(DualNumber a) { return a.value; }

}  // namespace residua
