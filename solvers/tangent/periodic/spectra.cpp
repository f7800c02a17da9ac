#include "solvers/tangent/periodic/spectra.hpp"

#include <algorithm>
#include <cmath>

#include "core/random.hpp"
#include "equation/probe.hpp"
#include "solvers/tangent/periodic/march.hpp"

namespace residua {
namespace {

/// The share of a datum's variation that the first grid may miss.
constexpr double first_missed_share = 0.2;
/// No more growth than this in power is expected of a mode before nonlinear terms stop it.
constexpr double largest_gain = 1e6;

double volume_of(const PeriodicModel& model) {
  double volume = 1;
  for (const GridLine& line : model.task().lines) volume *= line.length();
  return volume;
}

/// Shapes: [cases, modes], [1, modes] -> [cases, count].
Tensor sum_by_shell(const Tensor& power, const Tensor& shells, int64_t count) {
  const Tensor rows = power.flatten(1);
  const Tensor owners = shells.flatten(1).to(at::kLong).expand_as(rows);
  return rows.new_zeros({rows.size(0), count}).scatter_add_(1, owners, rows);
}

/// 0 for the mean, and 1 to 3 for the thirds of the band.
Tensor third_of_each(const Band& band) { return (3 * share_of_band(band, band) - 1e-9).ceil(); }

/// The power that each mode of a sampled field is expected to have from its images, if the
/// spectrum goes on falling by the same power of k. Shapes: [cases, modes], the same.
Tensor aliased_power(const Tensor& power, const Band& band) {
  // In units of the band's edge, where two shells lie and where their power is centred.
  constexpr std::array<double, 4> bounds = {0.3, 0.6, 0.8, 1 + 1e-9};
  constexpr double inner_centre = 0.38;
  constexpr double edge_centre = 0.88;
  Tensor square = at::zeros({}, at::kDouble);
  for (std::size_t a = 0; a < band.size(); ++a) {
    square = square + (mode_numbers(band, a) / std::max<int64_t>(band[a], 1)).square();
  }
  const Tensor shells = at::bucketize(square.sqrt(), at::tensor(at::ArrayRef(bounds), at::kDouble));
  const Tensor counted = power_of(at::ones_like(square));
  const Tensor means = sum_by_shell(power, shells, 5) / sum_by_shell(counted, shells, 5).clamp_min(1);
  std::vector<int64_t> by_case(band.size() + 1, 1);
  by_case.front() = -1;
  const Tensor edge = means.select(1, 3).reshape(by_case);
  const Tensor exponent = (means.select(1, 1).reshape(by_case) / edge).log().nan_to_num(0) /
                          std::log(edge_centre / inner_centre);
  // The nearest image of k lies across the nearest face of the band.
  const Tensor image = (square + 4 - 4 * share_of_band(band, band)).sqrt() / edge_centre;
  return edge * (-exponent.clamp(0, 30) * image.log()).exp();
}

}  // namespace

double Thirds::decay() const { return std::min(1.0, share_of(outer, inner)); }

double Thirds::tail() const {
  // The harmonics of a single wave may pass over the outer shell.
  const double skipped = outer < 1e-3 * inner ? std::min(1.0, share_of(inner, core)) : 0;
  return std::max(2 * outer * decay(), inner * skipped * skipped);
}

Tensor squared_norms(const PeriodicModel& model, const Tensor& frames) {
  return power_of(frames).flatten(1).sum(1) * (volume_of(model) / frames.size(1));
}

std::vector<SolutionSpectrum> spectra_of(const PeriodicModel& model, const Tensor& marched) {
  const int64_t frames = marched.size(1) - 1;
  const Tensor shells = third_of_each(band_of(marched, marched.dim() - 3));
  const Tensor sums = sum_by_shell(power_of(marched).flatten(0, 2), shells, 4);
  const auto power = sums.accessor<double, 2>();
  std::vector<SolutionSpectrum> spectra;
  for (int64_t row = 0; row < power.size(0);) {
    const auto next_norms = [&](int64_t count) {
      std::array<double, 4> norms{};
      for (const int64_t end = row + count * marched.size(2); row < end; ++row) {
        for (int shell = 0; shell < 4; ++shell) norms[shell] += power[row][shell];
      }
      for (double& norm : norms) norm = std::sqrt(norm * volume_of(model) / count);
      return norms;
    };
    const auto [mean, core, inner, outer] = next_norms(frames);
    const std::array<double, 4> peak = next_norms(1);
    const double variation = std::hypot(core, inner, outer);
    spectra.push_back({.size = std::hypot(mean, variation),
                       .variation = variation,
                       .judged = {core, inner, outer},
                       .peak = {peak[1], peak[2], peak[3]}});
  }
  return spectra;
}

Tensor is_in_outer_third(const Band& band) { return third_of_each(band) == 3; }

double DataSpectra::Effect::at(int64_t index, int from, double size) const {
  return std::sqrt(absolute.accessor<double, 2>()[index][from] +
                   relative.accessor<double, 2>()[index][from] * size * size);
}

DataSpectra::DataSpectra(const PeriodicModel& model, const PeriodicData& data, const Rungs& rungs)
    : model_(model), data_(data) {
  const int64_t cases = data.numbers.size(0);
  for (Effect* effect : {&missed_, &aliased_}) {
    effect->absolute = at::zeros({cases, rungs.grids() + 1}, at::kDouble);
    effect->relative = at::zeros_like(effect->absolute);
  }
  first_grid_ = at::zeros({cases}, at::kLong);
  initial_power_ = at::zeros({cases}, at::kDouble);
  const Tensor numbers = data.numbers.abs();
  is_moderate_ = ((numbers == 0) | ((numbers > 1e-9) & (numbers < 1e9))).all(1);
  for (int64_t c = 0; c < std::ssize(data.initial); ++c) {
    const bool is_stored = std::ranges::count(model.stored(), c) > 0;
    add(data.initial[c], is_stored ? Kind::stored_initial : Kind::other_initial, rungs);
  }
  for (const Tensor& series : data.steady) add(series, Kind::steady, rungs);
  for (const Tensor& series : data.columns) {
    if (series.defined()) add(series, Kind::column, rungs);
  }
  first_grid_.clamp_max_(std::max(rungs.grids() - 2, 0));
}

Tensor DataSpectra::gain(const Band& band, Kind kind) const {
  const Timeline& time = model_.time();
  const Tensor growth = growth_rates(model_.form(), band, data_.numbers) * time.duration;
  const Tensor at_end = (2 * growth).exp().clamp_max(largest_gain);
  // The mean of exp(growth t / duration), roughly, where that decays.
  const Tensor lasting = (1 - growth.clamp_max(0)).reciprocal();
  if (kind == Kind::steady || kind == Kind::column) return at_end.maximum(lasting.square());
  return time.judges_all_frames ? at_end.maximum(lasting + 1.0 / time.frames) : at_end;
}

void DataSpectra::add(const Tensor& series, Kind kind, const Rungs& rungs) {
  const Band band = band_of(series, series.dim() - 1);
  // The first grid that holds each mode.
  Tensor owners = at::zeros({}, at::kLong);
  for (std::size_t a = 0; a < band.size(); ++a) {
    std::vector<double> tops(rungs.grids());
    for (int grid = 0; grid < rungs.grids(); ++grid) tops[grid] = rungs.band(grid)[a];
    owners = owners.maximum(at::bucketize(mode_numbers(band, a).abs(), at::tensor(tops, at::kDouble)));
  }
  const auto from_each = [&](const Tensor& power) {
    return sum_by_shell(power, owners, rungs.grids() + 1).flip(1).cumsum(1).flip(1);
  };

  const Tensor power = power_of(series);
  const Tensor held = from_each(power);
  const Tensor total = held.slice(1, 0, 1);
  const Tensor variation = (power * (share_of_band(band, band) > 0)).flatten(1).sum(1, true);
  const Tensor bearable = std::pow(first_missed_share, 2) * variation + 1e-12 * total;
  first_grid_ = first_grid_.maximum((held.slice(1, 1) > bearable).sum(1));
  is_moderate_ &= ((total == 0) | ((total > 1e-18) & (total < 1e18))).squeeze(1);

  const Tensor factor = gain(band, kind);
  const Tensor missed = from_each(power * factor);
  const Tensor aliased = from_each(aliased_power(power, band) * power_of(at::ones_like(power[0])) * factor);
  if (kind == Kind::stored_initial) {
    initial_power_ += total.squeeze(1);
    missed_.absolute.add_(missed, volume_of(model_));
    aliased_.absolute.add_(aliased, volume_of(model_));
    return;
  }
  const Tensor whole = (kind == Kind::steady ? missed.slice(1, 0, 1) : total).clamp_min(1e-300);
  missed_.relative += missed / whole;
  aliased_.relative += aliased / whole;
}

int DataSpectra::first_grid(int64_t index) const {
  return static_cast<int>(first_grid_.accessor<int64_t, 1>()[index]);
}

double DataSpectra::initial_size(int64_t index) const {
  return std::sqrt(volume_of(model_) * initial_power_.accessor<double, 1>()[index]);
}

bool DataSpectra::is_moderate(int64_t index) const {
  return is_moderate_.accessor<bool, 1>()[index];
}

double DataSpectra::missed(int64_t index, int grid, double size) const {
  return missed_.at(index, grid + 1, size);
}

double DataSpectra::aliased(int64_t index, int grid, double size) const {
  return aliased_.at(index, grid + 1, size);
}

PeriodicData DataSpectra::perturbed(const std::vector<int64_t>& cases, int variant) const {
  PeriodicData data = select_cases(data_, cases);
  RandomStream random = RandomStream(0).child("phases of images");
  for (std::vector<Tensor>* list : {&data.initial, &data.steady, &data.columns}) {
    for (Tensor& series : *list) {
      if (!series.defined()) continue;
      const Band band = band_of(series, series.dim() - 1);
      std::vector<int64_t> points = band;
      for (int64_t& n : points) n = 2 * n + 1;
      const Tensor phases = series_of(random.normal(points), band).sgn();
      // The modes that are their own conjugates must stay real.
      phases.slice(-1, 0, 1).mul_(variant % 2 == 0 ? 1 : -1);
      if (variant % 2 == 1) phases.slice(-1, 1).mul_(c10::complex<double>(0, 1));
      series = series + aliased_power(power_of(series), band).sqrt() * phases;
    }
  }
  return data;
}

}  // namespace residua
