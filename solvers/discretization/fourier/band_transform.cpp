#include "solvers/discretization/fourier/band_transform.hpp"

#include <c10/util/strides.h>

#include <numeric>

namespace residua {
namespace {

/// The most points times K along an axis for which its matrix is quicker than the FFT.
constexpr int64_t largest_line_matrix = 2048;
constexpr int64_t largest_matrix_among_axes = 800;

/// A vectorised loop rounds complex products differently in its last, partial pass. Flat modes are
/// padded to a multiple of this, so that there is none.
constexpr int64_t whole_vectors = 16;

}  // namespace

int64_t BandTransform::fewest_cases(at::IntArrayRef points) {
  if (points.size() == 1) return points.front() <= 64 ? 4 : 1;
  return points.size() == 2 && points.front() <= 48 && points.back() <= 32 ? 2 : 1;
}

BandTransform::BandTransform(Band band, std::vector<int64_t> points, CaseSpan cases,
                             at::TensorOptions real)
    : band_(std::move(band)),
      points_(std::move(points)),
      cases_(cases),
      real_(real),
      complex_(real.dtype(c10::toComplexType(real.dtype().toScalarType()))) {
  const int64_t largest = band_.size() == 1 ? largest_line_matrix : largest_matrix_among_axes;
  const auto is_small = [=](int64_t top, int64_t n) { return top * n <= largest; };
  if (std::ranges::equal(band_, points_, is_small)) {
    for (std::size_t a = 0; a + 1 < band_.size(); ++a) {
      const Tensor modes = at::eye(2 * band_[a] + 1, at::kComplexDouble);
      const Tensor values = at::eye(points_[a], at::kComplexDouble);
      matrices_.push_back({upload(values_along(modes, points_[a], 0).contiguous(), complex_),
                           upload(series_along(values, band_[a], 0).contiguous(), complex_)});
    }
    // Along the last axis the matrices are real, and multiply from the right.
    const int64_t parts = 2 * (band_.back() + 1);
    const Tensor modes = at::view_as_complex(at::eye(parts, at::kDouble).view({parts, -1, 2}));
    const Tensor series = series_of(at::eye(points_.back(), at::kDouble), {band_.back()});
    matrices_.push_back({upload(values_of(modes, {points_.back()}).contiguous(), real_),
                         upload(at::view_as_real(series).flatten(1).contiguous(), real_)});
    // So the first and the last axis each take one product for all cases.
    case_dimension_ = std::ssize(band_) - 1;
  }
  mode_extents_ = with_cases(mode_shape(band_));
  mode_strides_ = at::IntArrayRef(c10::contiguous_strides(mode_extents_)).vec();
  const int64_t modes = c10::multiply_integers(mode_extents_);
  padded_modes_ = (modes + whole_vectors - 1) / whole_vectors * whole_vectors;
}

std::vector<int64_t> BandTransform::with_cases(std::vector<int64_t> shape) const {
  shape.insert(shape.begin() + case_dimension_, cases_.count);
  return shape;
}

Tensor BandTransform::shaped(const Tensor& modes) const {
  return modes.as_strided(mode_extents_, mode_strides_);
}

Tensor BandTransform::by_case(const Tensor& modes) const {
  return shaped(modes).movedim(case_dimension_, 0);
}

Tensor BandTransform::to_points(const Tensor& modes) const {
  if (matrices_.empty()) return values_of(shaped(modes), points_).reshape(-1);
  const int64_t last = band_.back() + 1;
  Tensor lines = modes.narrow(0, 0, mode_extents_[0] * mode_strides_[0]);
  for (int64_t a = 0, before = 1; a < case_dimension_; before *= points_[a++]) {
    const Tensor& matrix = matrices_[a].to_points;
    lines = a == 0 ? matrix.mm(lines.view({matrix.size(1), -1}))
                   : matrix.expand({before, -1, -1}).bmm(lines.view({before, matrix.size(1), -1}));
  }
  return at::view_as_real(lines).view({-1, 2 * last}).mm(matrices_.back().to_points).view(-1);
}

Tensor BandTransform::to_modes(const Tensor& values) const {
  Tensor modes = at::empty({padded_modes_}, complex_);
  if (matrices_.empty()) {
    shaped(modes).copy_(series_of(values.reshape(with_cases(points_)), band_));
    return modes;
  }
  const Tensor rows = values.reshape({-1, points_.back()});
  const Tensor& along_last = matrices_.back().to_modes;
  if (case_dimension_ == 0) {
    Tensor parts = at::view_as_real(modes).as_strided({rows.size(0), along_last.size(1)},
                                                      {along_last.size(1), 1});
    at::mm_out(parts, rows, along_last);
    return modes;
  }
  Tensor lines = at::view_as_complex(rows.mm(along_last).view({-1, 2}));
  for (int64_t a = case_dimension_ - 1; a > 0; --a) {
    const int64_t before = c10::multiply_integers(points_.begin(), points_.begin() + a);
    lines =
        matrices_[a].to_modes.expand({before, -1, -1}).bmm(lines.view({before, points_[a], -1}));
  }
  Tensor target = modes.as_strided({mode_extents_[0], mode_strides_[0]}, {mode_strides_[0], 1});
  at::mm_out(target, matrices_[0].to_modes, lines.view({points_[0], -1}));
  return modes;
}

Tensor BandTransform::flat_modes(const Tensor& by_case) const {
  const Tensor modes = at::zeros({padded_modes_}, complex_.device(at::kCPU));
  this->by_case(modes).copy_(cases_.of(by_case));
  return upload(modes, complex_);
}

Tensor BandTransform::flat_points(const Tensor& by_case) const {
  const Tensor values = at::empty(with_cases(points_), real_.device(at::kCPU));
  values.movedim(case_dimension_, 0).copy_(by_case);
  return upload(values.view(-1), real_);
}

void BandTransform::make_real(const Tensor& modes) const {
  if (band_.size() == 1) return;
  std::vector<int64_t> mirrored(band_.size() - 1);
  std::iota(mirrored.begin(), mirrored.end(), 1);
  const Tensor plane = by_case(modes).select(-1, 0);
  plane.copy_((plane + plane.flip(mirrored).conj_physical()) * 0.5);
}

}  // namespace residua
