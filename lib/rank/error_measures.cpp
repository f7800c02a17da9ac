#include "rank/error_measures.hpp"

#include <array>
#include <cmath>
#include <numeric>
#include <string_view>

namespace residua {
namespace {

/// What the objectives share about a grid. Shapes: [points, fields], and [points] for the others.
struct Mesh {
  std::vector<int64_t> extents;
  Tensor weights;
  Tensor on_edge;         ///< Whether a point is the first or last along some axis.
  Tensor squared_radius;  ///< Of each Fourier mode, in signed mode numbers.
};

Mesh mesh_of(const Tensor& weights, int64_t space_axes) {
  if (space_axes == 0) return mesh_of(weights.unsqueeze(0), 1);
  const std::vector<int64_t> extents = weights.sizes().slice(0, space_axes).vec();
  Tensor on_edge = at::zeros(extents, at::kBool);
  Tensor squared_radius = at::zeros(extents, at::kLong);
  for (int64_t axis = 0; axis < space_axes; ++axis) {
    std::vector<int64_t> along(space_axes, 1);
    const int64_t n = along[axis] = extents[axis];
    const Tensor j = at::arange(n, at::kLong).view(along);
    on_edge = on_edge.logical_or(j == 0).logical_or(j == n - 1);
    squared_radius = squared_radius + at::minimum(j, n - j).square();
  }
  return {.extents = extents,
          .weights = weights.reshape({on_edge.numel(), -1}),
          .on_edge = on_edge.flatten(),
          .squared_radius = squared_radius.flatten()};
}

/// One candidate's error, and what several objectives take from it.
struct ErrorField {
  const Mesh& mesh;
  Tensor e;              ///< Shape: [frames, points, fields].
  Tensor reference_rms;  ///< Shape: [frames, fields].
  Tensor mode_energy;    ///< Averaged over frames; its sum is that of W e^2. Shape: [points].
};

/// The mean over space. Shapes: [frames, points, fields] -> [frames, fields].
Tensor spatial_mean(const Tensor& field, const Mesh& mesh) {
  return (field * mesh.weights).sum(1) / mesh.weights.sum(0);
}

Tensor rms(const Tensor& field, const Mesh& mesh) {
  return spatial_mean(field.square(), mesh).sqrt();
}

Tensor mode_energy(const Tensor& e, const Mesh& mesh) {
  std::vector<int64_t> axes(mesh.extents.size());
  std::iota(axes.begin(), axes.end(), 1);
  const Tensor field = (e * mesh.weights.sqrt()).unflatten(1, mesh.extents);
  const Tensor modes = at::fft_fftn(field, std::nullopt, axes, "ortho").reshape(e.sizes());
  return (at::real(modes).square() + at::imag(modes).square()).sum(2).mean(0);
}

Tensor frame_energies(const ErrorField& f) { return (f.e.square() * f.mesh.weights).sum({1, 2}); }

Tensor relative_rmse(const ErrorField& f) {
  return (rms(f.e, f.mesh) / f.reference_rms).masked_select(f.reference_rms > 0).mean();
}

Tensor boundary_rmse(const ErrorField& f) {
  return f.e.index_select(1, f.mesh.on_edge.nonzero().flatten()).square().mean(1).sqrt().mean();
}

/// The energy at radial mode numbers in [from, below).
Tensor band_energy(const ErrorField& f, double from, double below) {
  const Tensor& r2 = f.mesh.squared_radius;
  const Tensor band = f.mode_energy.masked_select((r2 >= from * from) & (r2 < below * below));
  return band.numel() > 0 ? band.sum() : at::scalar_tensor(NAN, at::kDouble);
}

struct ErrorMeasure {
  std::string_view name;
  Tensor (*of)(const ErrorField&);
};

const auto measures = std::to_array<ErrorMeasure>({
    {"terminal_l2", [](const ErrorField& f) { return frame_energies(f)[-1]; }},
    {"trajectory_l2", [](const ErrorField& f) { return frame_energies(f).mean(); }},
    {"rmse", [](const ErrorField& f) { return rms(f.e, f.mesh).mean(); }},
    {"relative_rmse", relative_rmse},
    {"mean_error", [](const ErrorField& f) { return spatial_mean(f.e, f.mesh).abs().mean(); }},
    {"boundary_rmse", boundary_rmse},
    {"max_error", [](const ErrorField& f) { return f.e.abs().max(); }},
    {"fourier_low", [](const ErrorField& f) { return band_energy(f, 0, 4); }},
    {"fourier_middle", [](const ErrorField& f) { return band_energy(f, 4, 12); }},
    {"fourier_high", [](const ErrorField& f) { return band_energy(f, 12, HUGE_VAL); }},
});

}  // namespace

std::vector<std::string> error_measure_names() {
  std::vector<std::string> names;
  names.reserve(measures.size());
  for (const ErrorMeasure& measure : measures) names.emplace_back(measure.name);
  return names;
}

std::map<std::string, Tensor> measure_errors(const Tensor& states, const Tensor& reference,
                                             const Tensor& weights, int64_t space_axes) {
  require_shape(states[0], reference.sizes(), "a candidate's state");
  const Mesh mesh = mesh_of(weights, space_axes);
  const auto predicted_frames = [&](const Tensor& state) {
    const Tensor frames = state.dim() > weights.dim() ? state.slice(0, 1) : state;
    return frames.reshape({-1, mesh.weights.size(0), mesh.weights.size(1)});
  };
  const Tensor reference_rms = rms(predicted_frames(reference), mesh);

  std::map<std::string, Tensor> errors;
  for (const std::string& name : error_measure_names()) {
    errors[name] = at::empty({states.size(0)}, at::kDouble);
  }
  for (int64_t i = 0; i < states.size(0); ++i) {
    const Tensor e = predicted_frames(states[i] - reference);
    const ErrorField field{
        .mesh = mesh, .e = e, .reference_rms = reference_rms, .mode_energy = mode_energy(e, mesh)};
    for (const ErrorMeasure& measure : measures) {
      errors[std::string(measure.name)][i] = measure.of(field);
    }
  }
  return errors;
}

}  // namespace residua
