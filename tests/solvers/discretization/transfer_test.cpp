#include "solvers/discretization/transfer.hpp"

#include <numbers>

#include "core/random.hpp"
#include "tests/support/testing.hpp"

namespace residua::transfer_test {
namespace {

BoxGrid nodes(int64_t nx, int64_t ny) { return even_grid({nx, ny}, {1, 1}, PointLayout::nodes); }

Tensor spline_field(const Tensor& field, const BoxGrid& from, const BoxGrid& to) {
  return transfer(field, from, to, 0, by_splines);
}

TEST(Spline, ReproducesBicubicsAndConvergesAtFourthOrder) {
  const auto error = [](const BoxGrid& from, const auto& function) {
    const BoxGrid to = even_grid({211, 190}, {1, 1}, PointLayout::centres);
    const auto on = [&](const BoxGrid& grid) {
      return function(grid.lines[0].coordinates().unsqueeze(1),
                      grid.lines[1].coordinates().unsqueeze(0));
    };
    return relative_error(spline_field(on(from), from, to), on(to));
  };
  const auto bicubic = [](const Tensor& x, const Tensor& y) { return (x - 2 * y + x * y).pow(3); };
  const auto wave = [](const Tensor& x, const Tensor& y) { return (2 * x - y).exp(); };
  for (const int64_t n : {4, 5, 6, 17}) EXPECT_LT(error(nodes(n, n + 1), bicubic), 1e-13) << n;
  EXPECT_NEAR(std::log2(error(nodes(17, 17), wave) / error(nodes(33, 33), wave)), 4, 0.15);
}

// Piecewise cubics through four points pass the test above too, but have kinks.
TEST(Spline, HasAContinuousSecondDerivative) {
  const Tensor field = RandomStream(12).normal({9, 3});
  const auto roughness = [&](int64_t factor) {
    const Tensor fine = spline_field(field, nodes(9, 3), nodes(8 * factor + 1, 3));
    return fine.diff(3, 0).abs().max().item<double>() * std::pow(factor, 3);
  };
  EXPECT_NEAR(roughness(40) / roughness(10), 1, 1e-6);
}

TEST(Resample, SplitsTheNyquistModeAndTruncationUndoesPadding) {
  const auto angles = [](int64_t n) {
    return at::arange(n, at::kDouble) * 2 * std::numbers::pi / n;
  };
  const auto wave = [&](int64_t n) { return (4 * angles(n)).cos() + (3 * angles(n)).sin(); };
  EXPECT_LT(relative_error(resample(wave(8), 21), wave(21)), 1e-14);
  EXPECT_LT(relative_error(resample(wave(24) + (5 * angles(24)).cos(), 8), wave(8)), 1e-14);
  for (const int64_t n : {8, 9}) {
    const Tensor fields = RandomStream(5).normal({2, 3, n});
    for (const int64_t points : {10, 11, 27}) {
      EXPECT_LT(relative_error(resample(resample(fields, points), n), fields), 1e-14);
    }
  }
}

TEST(Interpolation, IsExactForPolynomialsOnAnyLine) {
  RandomStream random(3);
  GridLine uneven{.min = 0, .max = 1, .points = 12};
  uneven.places = read_back(at::linspace(0, 1, 12, at::kDouble).pow(1.5));
  for (const GridLine& line :
       {uneven, GridLine{0, 1, 9}, GridLine{0, 1, 9, PointLayout::centres}}) {
    const Tensor places = random.uniform({20});
    const Tensor values = (line.coordinates() - 0.3).pow(5);
    EXPECT_LT(relative_error(Interpolation(line, places, 0, 6)(values), (places - 0.3).pow(5)),
              1e-11);
    EXPECT_LT(relative_error(Interpolation(line, places, 2, 6)(values), 20 * (places - 0.3).pow(3)),
              1e-10);
  }
}

}  // namespace
}  // namespace residua::transfer_test
