#pragma once

#include <complex>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

namespace residua {

using Complex = std::complex<double>;

/// FFTW's transforms between a real periodic field of any rank and half of its spectrum:
///
///     forward:  c_j = sum_p u_p exp(-2 pi i j.p / n)
///     inverse:  u_p = sum_j c_j exp(+2 pi i j.p / n) / points
///
/// Arrays are row-major. A field of shape [n_1, ..., n_d] has a spectrum of shape
/// [n_1, ..., n_d / 2 + 1], as in NumPy's `rfftn`. The results depend on the shape and the numbers
/// alone, never on timings or addresses. Any thread may make or destroy one; each object serves
/// one thread at a time.
class RealFft {
 public:
  explicit RealFft(const std::vector<std::int64_t>& shape);
  RealFft(RealFft&&) noexcept;
  RealFft& operator=(RealFft&&) noexcept;
  ~RealFft();

  /// The number of entries in a field, and in its spectrum.
  std::int64_t points() const { return points_; }
  std::int64_t modes() const { return modes_; }

  /// What `forward` fills, and `inverse` reads and spoils.
  std::span<Complex> spectrum();
  void forward(std::span<const double> field);
  void inverse(std::span<double> field);

 private:
  struct Plans;
  std::int64_t points_ = 1;
  std::int64_t modes_ = 1;
  std::unique_ptr<Plans> plans_;
};

/// The signed mode j at position `index` along an axis of n points: 0, ..., n / 2, then negative.
inline std::int64_t signed_mode(std::int64_t index, std::int64_t n) {
  return 2 * index <= n ? index : index - n;
}

}  // namespace residua
