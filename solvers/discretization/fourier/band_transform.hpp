#pragma once

#include "solvers/discretization/fourier/series.hpp"

namespace residua {

/// Some consecutive cases of a batch.
struct CaseSpan {
  int64_t first = 0;
  int64_t count = 1;

  /// Their rows of a tensor. One that has a single row, or no dimension, is common to all cases.
  Tensor of(const Tensor& by_case) const {
    return by_case.dim() == 0 || by_case.size(0) == 1 ? by_case : by_case.narrow(0, first, count);
  }
};

/// `values_of` and `series_of` for the inner loop of a solver, on flat tensors whose order is the
/// transform's own. A case's results do not depend on the others, once there are `fewest_cases`.
///
/// On small grids it multiplies by the transforms' matrices, which skips the modes beyond the band.
/// Up to 48 x 48 points that takes a third to three quarters of the time of MKL's or FFTW's FFT.
class BandTransform {
 public:
  /// BLAS takes other kernels, which round differently, for very thin products.
  static int64_t fewest_cases(at::IntArrayRef points);

  /// `real` gives the device and the type of the values.
  BandTransform(Band band, std::vector<int64_t> points, CaseSpan cases, at::TensorOptions real);

  const Band& band() const { return band_; }
  const std::vector<int64_t>& points() const { return points_; }
  const CaseSpan& cases() const { return cases_; }
  const at::TensorOptions& options() const { return real_; }

  Tensor to_points(const Tensor& modes) const;
  Tensor to_modes(const Tensor& values) const;

  /// From tensors on the CPU that broadcast to [batch, modes], or to [its own cases, points].
  Tensor flat_modes(const Tensor& by_case) const;
  Tensor flat_points(const Tensor& by_case) const;
  /// A view. Shape: [cases, modes].
  Tensor by_case(const Tensor& modes) const;

  /// Where both k and -k are stored, makes their coefficients conjugates. No transform sees what
  /// they differ by, so an unstable linear term would amplify it without bound.
  void make_real(const Tensor& modes) const;

 private:
  /// The matrices of one axis.
  struct Matrices {
    Tensor to_points;
    Tensor to_modes;
  };

  /// With the number of cases in its place.
  std::vector<int64_t> with_cases(std::vector<int64_t> shape) const;
  /// The view of flat modes in the shape of `with_cases`.
  Tensor shaped(const Tensor& modes) const;

  Band band_;
  std::vector<int64_t> points_;
  CaseSpan cases_;
  at::TensorOptions real_;
  at::TensorOptions complex_;
  std::vector<Matrices> matrices_;  // Empty for the FFT.
  int64_t case_dimension_ = 0;
  std::vector<int64_t> mode_extents_;
  std::vector<int64_t> mode_strides_;
  int64_t padded_modes_ = 0;
};

}  // namespace residua
