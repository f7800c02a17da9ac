#include "solvers/certificate/interval.hpp"

namespace residua {
namespace {

static_assert(std::numeric_limits<double>::is_iec559);

/// As results, which flush-to-zero loses, and as operands, which denormals-are-zero loses.
bool keeps_denormals() {
  const volatile double smallest_normal = std::numeric_limits<double>::min();
  const volatile double denormal = smallest_normal / 4;
  return denormal * 4 == smallest_normal;
}

bool rounds_to_nearest() {
  const volatile double one = 1;
  const volatile double tiny = 0x1p-60;
  return one + tiny == one - tiny;
}

}  // namespace

IeeeArithmetic::IeeeArithmetic() {
  std::fegetenv(&earlier_);
  std::fesetenv(FE_DFL_ENV);
  holds_ = keeps_denormals() && rounds_to_nearest();
}

IeeeArithmetic::~IeeeArithmetic() { std::fesetenv(&earlier_); }

}  // namespace residua
