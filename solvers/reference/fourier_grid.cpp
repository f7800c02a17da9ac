#include "solvers/reference/fourier_grid.hpp"

#include <numbers>
#include <optional>

namespace residua {
namespace {

/// Where the half spectrum of a field of that shape stores a wave, or its alias, if it does.
std::optional<int64_t> position(const MultiIndex& wave, const std::vector<int64_t>& shape) {
  int64_t flat = 0;
  for (std::size_t a = 0; a < shape.size(); ++a) {
    const int64_t stored = a + 1 < shape.size() ? shape[a] : shape[a] / 2 + 1;
    const int64_t index = (wave[a] % shape[a] + shape[a]) % shape[a];
    if (index >= stored) return std::nullopt;
    flat = flat * stored + index;
  }
  return flat;
}

MultiIndex opposite(MultiIndex wave) {
  for (int& number : wave) number = -number;
  return wave;
}

std::vector<MultiIndex> waves_of(const std::vector<int64_t>& shape, int64_t modes) {
  std::vector<MultiIndex> waves(modes);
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

std::span<double> entries(const Tensor& contiguous) {
  return {contiguous.data_ptr<double>(), static_cast<std::size_t>(contiguous.numel())};
}

}  // namespace

std::vector<FourierGrid::Ring> FourierGrid::rings_of(const Problem& problem,
                                                     const std::vector<int64_t>& intervals) {
  std::vector<Ring> rings;
  for (std::size_t a = 1; a < problem.axes.size(); ++a) {
    const Axis& axis = problem.axes[a];
    const int copies = axis.periodic ? 1 : 2;
    rings.push_back({.points = copies * intervals.at(a - 1),
                     .period = copies * (axis.max - axis.min),
                     .odd = !axis.periodic,
                     .samples = problem.grid[a],
                     .sample_period = copies * problem.grid_cells(a)});
  }
  if (rings.empty()) rings.emplace_back();
  return rings;
}

std::vector<int64_t> FourierGrid::along_rings(int64_t Ring::* extent) const {
  std::vector<int64_t> extents;
  extents.reserve(rings_.size());
  for (const Ring& ring : rings_) extents.push_back(ring.*extent);
  return extents;
}

FourierGrid::FourierGrid(const Problem& problem, int64_t intervals)
    : FourierGrid(problem, std::vector(problem.axes.size() - 1, intervals)) {}

FourierGrid::FourierGrid(const Problem& problem, const std::vector<int64_t>& intervals)
    : rings_(rings_of(problem, intervals)),
      fft_(along_rings(&Ring::points)),
      sample_fft_(along_rings(&Ring::sample_period)),
      waves_(waves_of(along_rings(&Ring::points), fft_.modes())) {
  const std::vector<int64_t> shape = along_rings(&Ring::points);
  std::vector<Tensor> coordinates = {at::zeros({1}, at::kDouble)};
  for (std::size_t a = 0; a + 1 < problem.axes.size(); ++a) {
    const Ring& ring = rings_[a];
    const double spacing = ring.period / static_cast<double>(ring.points);
    coordinates.push_back(problem.axes[a + 1].min + spacing * at::arange(ring.points, at::kDouble));
    if (!ring.odd) continue;
    // The last ring stores no negative waves: there, an image is the conjugate of its opposite.
    std::vector<int64_t>& images = images_.emplace_back();
    for (MultiIndex wave : waves_) {
      wave[a] = -wave[a];
      images.push_back(*position(a + 1 < rings_.size() ? wave : opposite(wave), shape));
    }
  }
  points_ = grid_points(coordinates).t().contiguous().t();  // Programs read it by columns.
}

const Tensor& FourierGrid::points(double t) {
  points_.select(1, 0).fill_(t);
  return points_;
}

void FourierGrid::add_columns(const Tensor& columns) {
  points_ = at::cat({points_.t(), columns.t()}).contiguous().t();
}

Spectrum FourierGrid::symbol(const MultiIndex& orders) const {
  Spectrum symbol(waves_.size(), 1);
  for (std::size_t a = 0; a < rings_.size(); ++a) {
    const int order = orders[a + 1];
    for (std::size_t mode = 0; mode < waves_.size(); ++mode) {
      // The shortest wave is a cosine, whose odd derivatives vanish at every point.
      const int number = waves_[mode][a];
      const bool vanishes = order % 2 == 1 && 2 * number == rings_[a].points;
      const double k = vanishes ? 0 : 2 * std::numbers::pi * number / rings_[a].period;
      for (int n = 0; n < order; ++n) symbol[mode] *= Complex(0, k);
    }
  }
  return symbol;
}

Tensor FourierGrid::extend(const Tensor& values) const {
  Tensor field = values.reshape(along_rings(&Ring::points));
  for (int a = 0; a < std::ssize(rings_); ++a) {
    if (!rings_[a].odd) continue;
    const Tensor wall = at::zeros_like(field.narrow(a, 0, 1));
    const Tensor inside = field.narrow(a, 1, rings_[a].points / 2 - 1);
    field = at::cat({wall, inside, wall, -inside.flip(a)}, a);
  }
  return field.flatten();
}

Spectrum FourierGrid::analyse(const Tensor& values) {
  Spectrum spectrum(waves_.size());
  fft_.forward(entries(values.contiguous()), spectrum);
  for (const std::vector<int64_t>& images : images_) {
    const bool conjugated = rings_.back().odd && &images == &images_.back();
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

Tensor FourierGrid::synthesise(const Spectrum& spectrum) {
  Tensor values = at::empty({fft_.points()}, at::kDouble);
  fft_.inverse(spectrum, entries(values));
  return values;
}

Tensor FourierGrid::sample(const Spectrum& spectrum) {
  // On m points, wave j takes the values of wave j mod m. So folding the spectrum evaluates the
  // series exactly on a coarser or a finer grid.
  const std::vector<int64_t> shape = along_rings(&Ring::sample_period);
  const std::size_t last = rings_.size() - 1;
  const double scale = static_cast<double>(sample_fft_.points()) / fft_.points();
  Spectrum folded(sample_fft_.modes());
  for (std::size_t mode = 0; mode < waves_.size(); ++mode) {
    const MultiIndex& wave = waves_[mode];
    const bool opposite_is_stored = 2 * wave[last] % rings_[last].points == 0;
    const Complex share = (opposite_is_stored ? 0.5 : 1) * scale * spectrum[mode];
    if (const auto at = position(wave, shape)) folded[*at] += share;
    if (const auto at = position(opposite(wave), shape)) folded[*at] += std::conj(share);
  }
  Tensor values = at::empty(shape, at::kDouble);
  sample_fft_.inverse(folded, entries(values));
  for (int a = 0; a < std::ssize(rings_); ++a) {
    values = values.index_select(a, at::arange(rings_[a].samples).remainder(shape[a]));
  }
  return values.squeeze();  // A grid's axes have two points or more.
}

}  // namespace residua
