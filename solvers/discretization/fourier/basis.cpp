#include "solvers/discretization/fourier/basis.hpp"

#include <algorithm>
#include <numbers>

#include "solvers/petsc/partition.hpp"

namespace residua {
namespace {

/// Where the half spectrum of a field of that shape stores a wave, or its alias, if it does.
std::optional<int64_t> position(const ModeNumbers& wave, const std::vector<int64_t>& shape) {
  int64_t flat = 0;
  for (std::size_t a = 0; a < shape.size(); ++a) {
    const int64_t stored = a + 1 < shape.size() ? shape[a] : shape[a] / 2 + 1;
    const int64_t index = (wave[a] % shape[a] + shape[a]) % shape[a];
    if (index >= stored) return std::nullopt;
    flat = flat * stored + index;
  }
  return flat;
}

ModeNumbers opposite(ModeNumbers wave) {
  for (int& number : wave) number = -number;
  return wave;
}

std::vector<ModeNumbers> waves_of(const std::vector<int64_t>& shape, int64_t modes) {
  std::vector<ModeNumbers> waves(modes);
  for (int64_t mode = 0; mode < modes; ++mode) {
    int64_t rest = mode;
    for (auto a = std::ssize(shape) - 1; a >= 0; --a) {
      const int64_t stored = a + 1 < std::ssize(shape) ? shape[a] : shape[a] / 2 + 1;
      waves[mode][a] = static_cast<int>(signed_mode(rest % stored, shape[a]));
      rest /= stored;
    }
  }
  return waves;
}

BoxGrid extended(BoxGrid grid) {
  for (GridLine& line : grid.lines) {
    if (line.is_periodic()) continue;
    line = {line.min, line.max + line.length(), 2 * line.cells(), PointLayout::periodic};
  }
  return grid;
}

}  // namespace

FourierBasis::FourierBasis(const BoxGrid& grid)
    : grid_(extended(grid)),
      shape_(grid.lines.empty() ? std::vector<int64_t>{1} : grid_.shape()),
      fft_(shape_),
      waves_(waves_of(shape_, fft_.modes())) {
  for (std::size_t a = 0; a < grid.lines.size(); ++a) {
    is_odd_.push_back(!grid.lines[a].is_periodic());
    if (!is_odd_.back()) continue;
    // The last line stores no negative waves: there, an image is the conjugate of its opposite.
    std::vector<int64_t>& images = images_.emplace_back();
    for (ModeNumbers wave : waves_) {
      wave[a] = -wave[a];
      images.push_back(*position(a + 1 < shape_.size() ? wave : opposite(wave), shape_));
    }
  }
}

Spectrum FourierBasis::symbol(const MultiIndex& orders) const {
  Spectrum symbol(waves_.size(), 1);
  for (std::size_t a = 0; a < grid_.lines.size(); ++a) {
    const int order = orders[a + 1];
    for (std::size_t mode = 0; mode < waves_.size(); ++mode) {
      // The shortest wave is a cosine, whose odd derivatives vanish at every point.
      const int number = waves_[mode][a];
      const bool vanishes = order % 2 == 1 && 2 * number == shape_[a];
      const double k = vanishes ? 0 : 2 * std::numbers::pi * number / grid_.lines[a].length();
      for (int n = 0; n < order; ++n) symbol[mode] *= Complex(0, k);
    }
  }
  return symbol;
}

bool FourierBasis::is_within_two_thirds(int64_t mode) const {
  for (std::size_t a = 0; a < shape_.size(); ++a) {
    if (3 * std::abs(waves_[mode][a]) >= shape_[a]) return false;
  }
  return true;
}

Tensor FourierBasis::extend(const Tensor& values) const {
  Tensor field = values.reshape(shape_);
  for (int a = 0; a < std::ssize(is_odd_); ++a) {
    if (!is_odd_[a]) continue;
    const Tensor wall = at::zeros_like(field.narrow(a, 0, 1));
    const Tensor inside = field.narrow(a, 1, shape_[a] / 2 - 1);
    field = at::cat({wall, inside, wall, -inside.flip(a)}, a);
  }
  return field.flatten();
}

std::span<Complex> FourierBasis::analyse(std::span<const double> values) {
  fft_.forward(values);
  const std::span<Complex> spectrum = fft_.spectrum();
  for (const std::vector<int64_t>& images : images_) {
    const bool conjugated = is_odd_.back() && &images == &images_.back();
    const auto mirror = [conjugated](Complex c) { return conjugated ? std::conj(c) : c; };
    for (int64_t mode = 0; mode < modes(); ++mode) {
      if (images[mode] < mode) continue;
      const Complex odd = 0.5 * (spectrum[mode] - mirror(spectrum[images[mode]]));
      spectrum[images[mode]] = -mirror(odd);
      spectrum[mode] = odd;
    }
  }
  return spectrum;
}

Tensor FourierBasis::sample(const Spectrum& spectrum, const BoxGrid& target) {
  // On m points, wave j takes the values of wave j mod m. So folding the spectrum evaluates the
  // series exactly on a coarser or a finer grid.
  std::vector<int64_t> shape = shape_;
  for (std::size_t a = 0; a < is_odd_.size(); ++a) {
    shape[a] = (is_odd_[a] ? 2 : 1) * target.lines[a].cells();
  }
  if (shape != std::exchange(sample_shape_, shape)) sample_fft_.emplace(shape);
  const double scale = static_cast<double>(sample_fft_->points()) / fft_.points();
  const std::span<Complex> folded = sample_fft_->spectrum();
  std::ranges::fill(folded, 0);
  for (std::size_t mode = 0; mode < waves_.size(); ++mode) {
    const ModeNumbers& wave = waves_[mode];
    const bool opposite_is_stored = 2 * wave[shape_.size() - 1] % shape_.back() == 0;
    const Complex share = (opposite_is_stored ? 0.5 : 1) * scale * spectrum[mode];
    if (const auto at = position(wave, shape)) folded[*at] += share;
    if (const auto at = position(opposite(wave), shape)) folded[*at] += std::conj(share);
  }
  Tensor values = at::empty(shape, at::kDouble);
  sample_fft_->inverse(span_of(values));
  for (int a = 0; a < std::ssize(target.lines); ++a) {
    values = values.index_select(a, at::arange(target.lines[a].points).remainder(shape[a]));
  }
  return values.view(target.shape());
}

}  // namespace residua
