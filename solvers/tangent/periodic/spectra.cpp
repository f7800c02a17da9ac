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

/// 0 for the mean, and 1 to 6 for the sixths of the band.
Tensor sixth_of_each(const Band& band) { return (6 * share_of_band(band, band) - 1e-9).ceil(); }

/// The first grid whose band holds a multiple of each mode. Shape: [1, modes].
Tensor first_grids(const Rungs& rungs, const Band& band, double multiple) {
  Tensor grids = at::zeros({}, at::kLong);
  for (std::size_t a = 0; a < band.size(); ++a) {
    std::vector<double> tops(rungs.grids());
    for (int grid = 0; grid < rungs.grids(); ++grid) tops[grid] = rungs.band(grid)[a];
    grids = grids.maximum(
        at::bucketize(multiple * mode_numbers(band, a).abs(), at::tensor(tops, at::kDouble)));
  }
  return grids;
}

/// The first grid that holds the waves which the linear terms favour, as they do in flames and
/// patterns, and shorter ones that damp them. On a coarser one they would grow without bound.
/// Shape: [cases or 1].
Tensor grids_for_patterns(const PeriodicModel& model, const Tensor& numbers, const Rungs& rungs) {
  const Band band = whole_band(model.model_points());
  const Tensor share = share_of_band(band, band);
  const Tensor growth =
      (growth_rates(model.form(), band, numbers) * model.time().duration + 0 * share).flatten(1);
  const Tensor of_mean = growth.select(1, share.argmin().item<int64_t>()).unsqueeze(1);
  const Tensor is_favoured = growth > of_mean.clamp_min(0) + 1;
  return (is_favoured * first_grids(rungs, band, 1.5).flatten(1)).amax(1);
}

/// The power that each mode of a sampled field is expected to have from its images, if the
/// spectrum goes on falling by the same power of k. Shapes: [cases, modes], the same.
Tensor aliased_power(const Tensor& power, const Band& band) {
  // In units of the band's edge, where two shells lie and where their power is centred.
  constexpr std::array<double, 4> bounds = {0.25, 0.55, 0.7, 1 + 1e-9};
  constexpr double inner_centre = 0.35;
  constexpr double edge_centre = 0.83;
  Tensor square = at::zeros({}, at::kDouble);
  for (std::size_t a = 0; a < band.size(); ++a) {
    square = square + (mode_numbers(band, a) / std::max<int64_t>(band[a], 1)).square();
  }
  const Tensor shells = at::bucketize(square.sqrt(), at::tensor(at::ArrayRef(bounds), at::kDouble));
  const Tensor counts = sum_by_shell(power_of(at::ones_like(square)), shells, 5).clamp_min(1);
  const Tensor sums = sum_by_shell(power, shells, 5);
  const Tensor means = sums / counts;
  std::vector<int64_t> by_case(band.size() + 1, 1);
  by_case.front() = -1;
  const Tensor edge = means.select(1, 3).reshape(by_case);
  // A few modes show the fall only roughly, so it is taken as less by a standard error.
  const Tensor standard_error = (2 / counts[0][1] + 2 / counts[0][3]).sqrt();
  const Tensor fall = (means.select(1, 1).reshape(by_case) / edge).log() - standard_error;
  const Tensor exponent = (fall / std::log(edge_centre / inner_centre)).nan_to_num(0).clamp(0, 30);
  // The nearest image lies across the nearest face of the band, and a long wave has one as near
  // across each face. Half of the edge's power may be its own image's.
  const Tensor share = share_of_band(band, band);
  const Tensor distance = (square + 4 - 4 * share).sqrt() / edge_centre;
  const Tensor images = 1 + (std::ssize(band) - 1) * (1 - share);
  // Where the short waves hold a fifth of the norm, aliasing decides the order, and an estimate
  // that is low by chance would mislead. It is then taken four standard errors higher.
  const Tensor roughness = (sums.slice(1, 1).sum(1) / sums.sum(1)).sqrt().nan_to_num(0) / 0.2;
  const Tensor margin = (4 * (2 / counts[0][3]).sqrt() * roughness.clamp_max(1).square()).exp();
  return edge * margin.view(by_case) * images * (-exponent * distance.log()).exp();
}

}  // namespace

double Thirds::decay() const {
  // A spectrum may fall steeply where the data end, and slowly from there.
  const double within_outer = share_of(edge * edge, outer * outer - edge * edge);
  return std::min(1.0, std::max(share_of(outer, inner), std::abs(within_outer)));
}

double Thirds::tail() const {
  // The harmonics of a single wave may pass over the outer shell.
  const double skipped = outer < 1e-3 * inner ? std::min(1.0, share_of(inner, core)) : 0;
  return std::max(outer * decay(), inner * skipped * skipped);
}

Tensor squared_norms(const PeriodicModel& model, const Tensor& frames) {
  return power_of(frames).flatten(1).sum(1) * (volume_of(model) / frames.size(1));
}

std::vector<SolutionSpectrum> spectra_of(const PeriodicModel& model, const Tensor& marched) {
  const int64_t frames = marched.size(1) - 1;
  const Tensor shells = sixth_of_each(band_of(marched, marched.dim() - 3));
  const Tensor sums = sum_by_shell(power_of(marched).flatten(0, 2), shells, 7);
  const auto power = sums.accessor<double, 2>();
  int64_t row = 0;
  // The norm of the mean of the next frames, and of their shells.
  const auto next = [&](int64_t count) {
    std::array<double, 7> sum{};
    for (const int64_t end = row + count * marched.size(2); row < end; ++row) {
      for (int shell = 0; shell < 7; ++shell) sum[shell] += power[row][shell];
    }
    const auto norm = [&](double square) { return std::sqrt(square * volume_of(model) / count); };
    return std::pair(norm(sum[0]), Thirds{norm(sum[1] + sum[2]), norm(sum[3] + sum[4]),
                                          norm(sum[5] + sum[6]), norm(sum[6])});
  };
  std::vector<SolutionSpectrum> spectra(marched.size(0));
  for (SolutionSpectrum& spectrum : spectra) {
    const auto [mean, judged] = next(frames);
    const double variation = std::hypot(judged.core, judged.inner, judged.outer);
    spectrum = {std::hypot(mean, variation), variation, judged, next(1).second};
  }
  return spectra;
}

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
  first_grid_ = grids_for_patterns(model, data.numbers, rungs).expand({cases});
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
  first_grid_ = first_grid_.clamp_max(std::max(rungs.grids() - 2, 0));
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
  const Tensor owners = first_grids(rungs, band, 1);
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
  const Tensor aliased =
      from_each(aliased_power(power, band) * power_of(at::ones_like(power[0])) * factor);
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

PeriodicData DataSpectra::perturbed(const std::vector<int64_t>& cases, int variants) const {
  std::vector<int64_t> repeated;
  for (const int64_t index : cases) repeated.insert(repeated.end(), variants, index);
  PeriodicData data = select_cases(data_, repeated);
  RandomStream random = RandomStream(0).child("phases of images");
  for (std::vector<Tensor>* list : {&data.initial, &data.steady, &data.columns}) {
    for (Tensor& series : *list) {
      if (!series.defined()) continue;
      const Band band = band_of(series, series.dim() - 1);
      std::vector<int64_t> points = band;
      for (int64_t& n : points) n = 2 * n + 1;
      const Tensor phases = series_of(random.normal(points), band).sgn();
      // The modes that are their own conjugates must stay real.
      const Tensor turned =
          at::cat({-phases.slice(-1, 0, 1), phases.slice(-1, 1) * c10::complex<double>(0, 1)}, -1);
      const Tensor variant = at::arange(std::ssize(repeated)).remainder(variants);
      series = series + aliased_power(power_of(series), band).sqrt() *
                            at::stack({phases, turned}).index_select(0, variant);
    }
  }
  return data;
}

}  // namespace residua
