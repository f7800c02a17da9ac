// MKL, which LibTorch may bring, exports FFTW's function names too. Whichever of the two is loaded
// first serves them all, so this file keeps to the basic interface, which both implement.

#include "solvers/discretization/fft.hpp"

#include <fftw3.h>

#include <algorithm>
#include <limits>
#include <mutex>
#include <stdexcept>

#include "core/tensor.hpp"

namespace residua {
namespace {

/// FFTW's planner is not thread-safe; executing a plan is.
std::mutex planner;

struct FreeBuffer {
  void operator()(void* buffer) const { fftw_free(buffer); }
};

struct DestroyPlan {
  void operator()(fftw_plan plan) const {
    const std::scoped_lock lock(planner);
    fftw_destroy_plan(plan);
  }
};

template <class Scalar>
using Buffer = std::unique_ptr<Scalar, FreeBuffer>;
using OwnedPlan = std::unique_ptr<std::remove_pointer_t<fftw_plan>, DestroyPlan>;

template <class Scalar>
Buffer<Scalar> make_buffer(int64_t count) {
  Buffer<Scalar> buffer(static_cast<Scalar*>(fftw_malloc(count * sizeof(Scalar))));
  if (!buffer) throw std::bad_alloc();
  return buffer;
}

void require_points(const RealFft& fft, std::size_t points) {
  if (std::cmp_equal(points, fft.points())) return;
  throw std::invalid_argument(
      std::format("a transform of {} points was given {}", fft.points(), points));
}

}  // namespace

/// The plans work on aligned buffers of their own: a caller's alignment would change the rounding.
struct RealFft::Plans {
  Buffer<double> field;
  Buffer<Complex> spectrum;
  OwnedPlan forward{};
  OwnedPlan inverse{};
};

RealFft::RealFft(const std::vector<int64_t>& shape) {
  const auto fits = [](int64_t n) { return n > 0 && n <= std::numeric_limits<int>::max(); };
  if (shape.empty() || !std::ranges::all_of(shape, fits)) {
    throw std::invalid_argument("no Fourier transform has shape " + describe(shape));
  }
  for (const int64_t n : shape) points_ *= n;
  modes_ = points_ / shape.back() * (shape.back() / 2 + 1);
  plans_ = std::make_unique<Plans>(make_buffer<double>(points_), make_buffer<Complex>(modes_));

  const std::vector<int> extents(shape.begin(), shape.end());
  const int rank = static_cast<int>(extents.size());
  double* field = plans_->field.get();
  auto* spectrum = reinterpret_cast<fftw_complex*>(plans_->spectrum.get());
  {
    // FFTW_ESTIMATE chooses by rule; the other modes choose by stopwatch.
    const std::scoped_lock lock(planner);
    plans_->forward.reset(fftw_plan_dft_r2c(rank, extents.data(), field, spectrum, FFTW_ESTIMATE));
    plans_->inverse.reset(fftw_plan_dft_c2r(rank, extents.data(), spectrum, field, FFTW_ESTIMATE));
  }
  if (!plans_->forward || !plans_->inverse) {
    throw std::runtime_error("FFTW has no plan for shape " + describe(shape));
  }
}

RealFft::RealFft(RealFft&&) noexcept = default;
RealFft& RealFft::operator=(RealFft&&) noexcept = default;
RealFft::~RealFft() = default;

std::span<Complex> RealFft::spectrum() {
  return {plans_->spectrum.get(), static_cast<std::size_t>(modes_)};
}

void RealFft::forward(std::span<const double> field) {
  require_points(*this, field.size());
  std::ranges::copy(field, plans_->field.get());
  fftw_execute(plans_->forward.get());
}

void RealFft::inverse(std::span<double> field) {
  require_points(*this, field.size());
  fftw_execute(plans_->inverse.get());
  const double scale = 1.0 / static_cast<double>(points_);
  const double* unscaled = plans_->field.get();
#pragma omp simd
  for (std::size_t p = 0; p < field.size(); ++p) field[p] = scale * unscaled[p];
}

}  // namespace residua
