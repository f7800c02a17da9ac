#include "solvers/discretization/fft.hpp"

#include "core/random.hpp"
#include "tests/support/testing.hpp"

namespace residua {
namespace {

template <class Scalar>
std::span<Scalar> entries(const Tensor& tensor) {
  return {static_cast<Scalar*>(tensor.data_ptr()), static_cast<std::size_t>(tensor.numel())};
}

TEST(RealFft, MatchesTorchAndInvertsForEveryRankAndParity) {
  const std::vector<std::vector<int64_t>> shapes = {{1}, {7}, {96}, {6, 5}, {5, 8}, {3, 4, 6}};
  for (const auto& shape : shapes) {
    RealFft fft(shape);
    const Tensor field = RandomStream(1).normal(shape);
    const Tensor expected = at::fft_rfftn(field).contiguous();
    const Tensor spectrum = at::empty_like(expected);
    const Tensor back = at::empty_like(field);
    fft.forward(entries<double>(field));
    std::ranges::copy(fft.spectrum(), entries<Complex>(spectrum).begin());
    fft.inverse(entries<double>(back));
    EXPECT_LT(relative_error(at::view_as_real(spectrum), at::view_as_real(expected)), 1e-14);
    EXPECT_LT(relative_error(back, field), 1e-14);
  }
}

TEST(RealFft, RefusesWrongSizes) {
  EXPECT_THROW(RealFft({4, 0}), std::invalid_argument);
  std::vector<double> field(9);
  EXPECT_THROW(RealFft({8}).forward(field), std::invalid_argument);
}

}  // namespace
}  // namespace residua
