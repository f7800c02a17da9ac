#include "solvers/certificate/interval.hpp"

#include <boost/multiprecision/cpp_bin_float.hpp>

#include "core/device.hpp"
#include "core/random.hpp"
#include "solvers/certificate/pair_products.hpp"
#include "tests/support/testing.hpp"

namespace residua {
namespace {

using Wide = boost::multiprecision::cpp_bin_float_50;

bool holds(Interval enclosure, const Wide& value) {
  return Wide(enclosure.lower) <= value && value <= Wide(enclosure.upper);
}

TEST(Interval, AStepIsNextafter) {
  std::vector<double> values = {0, DBL_TRUE_MIN, DBL_MIN, 1, DBL_MAX, HUGE_VAL};
  RandomStream random(1);
  while (values.size() < 10000) {
    if (const auto x = std::bit_cast<double>(random.bits()); !std::isnan(x)) values.push_back(x);
  }
  for (const double value : values) {
    for (const double x : {value, -value}) {
      ASSERT_EQ(step_up(x), std::nextafter(x, HUGE_VAL));
      ASSERT_EQ(step_down(x), std::nextafter(x, -HUGE_VAL));
    }
  }
}

TEST(Interval, OperationsHoldTheResultsOfTheirOperandsEnds) {
  RandomStream random(2);
  for (int trial = 0; trial < 3000; ++trial) {
    // Products of the smallest underflow.
    const double scale = std::array{1.0, 1e100, 1e-160, 1e-310}[trial % 4];
    const auto draw = [&] {
      const double lower = scale * random.normal();
      return Interval(lower, lower + scale * random.uniform());
    };
    const Interval a = draw();
    const Interval b = draw();
    for (const Wide x : {a.lower, a.upper}) {
      for (const Wide y : {b.lower, b.upper}) {
        ASSERT_TRUE(holds(a + b, x + y) && holds(a - b, x - y));
        ASSERT_TRUE(holds(a * b, x * y) && holds(a / b, x / y));
      }
      ASSERT_TRUE(x < 0 || holds(root_of(a), sqrt(x)));
    }
    ASSERT_TRUE((a * b).is_finite());
    ASSERT_EQ((a / b).is_finite(), b.lower > 0);
  }
}

TEST(Interval, ASumHoldsWhatRoundingLoses) {
  for (const double small : {1e-16, -5e-17}) {
    IntervalSum sum;
    sum += 1.0;
    for (int k = 0; k < 1000; ++k) sum += small;
    EXPECT_TRUE(holds(sum.total(), 1 + 1000 * Wide(small)));
    EXPECT_LT(sum.total().upper - sum.total().lower, 1e-12);
  }
}

TEST(Interval, WhatIsNotFiniteStaysSo) {
  for (const Interval bad : {Interval(NAN), Interval(HUGE_VAL), Interval(0, HUGE_VAL),
                             Interval(1, NAN), Interval(DBL_MAX) + DBL_MAX}) {
    IntervalSum sum;
    sum += bad;
    for (const Interval result : {bad + 1.0, 1.0 - bad, bad * 0.0, 0.0 * bad, bad / 2.0, 1.0 / bad,
                                  root_of(bad), sum.total()}) {
      EXPECT_FALSE(result.is_finite());
    }
  }
}

TEST(IeeeArithmetic, SuspendsFlushingAndDirectedRounding) {
  const auto is_flushing = [] {
    const volatile double smallest = DBL_MIN;
    const volatile double half = smallest / 2;
    return half == 0;
  };
  const FlushDenormals flush;
  std::fesetround(FE_UPWARD);
  {
    const IeeeArithmetic arithmetic;
    EXPECT_TRUE(arithmetic.holds());
    EXPECT_FALSE(is_flushing());
    EXPECT_EQ(std::fegetround(), FE_TONEAREST);
  }
  EXPECT_TRUE(is_flushing());
  EXPECT_EQ(std::fegetround(), FE_UPWARD);
  std::fesetround(FE_TONEAREST);
}

// Rows that nearly coincide cancel all but a few digits of the products.
TEST(PairProducts, HoldTheMultiprecisionValue) {
  const IeeeArithmetic arithmetic;
  RandomStream random(7);
  for (const double scale : {1.0, 1e-160, 1e140}) {
    const Tensor apart = at::logspace(0, -15, 6, 10, at::kDouble).unsqueeze(1);
    const Tensor a = scale * (random.normal({200}) + apart * random.normal({6, 200}));
    const Tensor b = a * (1 + random.uniform({200}));
    const PairProducts products(a, b);
    const auto left = a.accessor<double, 2>();
    const auto right = b.accessor<double, 2>();
    for (int64_t i = 0; i < 6; ++i) {
      for (int64_t j = 0; j < i; ++j) {
        Wide sum = 0;
        for (int64_t p = 0; p < 200; ++p) {
          sum += (Wide(left[j][p]) - left[i][p]) * (Wide(right[j][p]) - right[i][p]);
        }
        const Interval found = products.between(i, j);
        EXPECT_TRUE(holds(found, sum)) << scale << ": " << i << ", " << j;
        EXPECT_LT(found.upper - found.lower, 1e-9 * scale * scale + 1e-240);
      }
    }
  }
}

}  // namespace
}  // namespace residua
