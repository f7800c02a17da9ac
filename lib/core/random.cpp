#include "core/random.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <utility>

namespace residua {
namespace {

// Constants of Steele, Lea and Flood, "Fast Splittable Pseudorandom Number Generators", with
// Stafford's finaliser. Changing them changes every stored study's results.
constexpr std::uint64_t golden_step = 0x9e3779b97f4a7c15;

constexpr std::array<std::uint64_t, 2> multipliers{0xbf58476d1ce4e5b9, 0x94d049bb133111eb};

std::uint64_t mix(std::uint64_t z) {
  z = (z ^ (z >> 30U)) * multipliers[0];
  z = (z ^ (z >> 27U)) * multipliers[1];
  return z ^ (z >> 31U);
}

/// An unsigned shift. LibTorch computes on signed integers only, whose sums and products have the
/// same bits.
Tensor shifted_right(const Tensor& z, int bits) {
  return z.bitwise_right_shift(bits).bitwise_and_((int64_t{1} << (64 - bits)) - 1);
}

/// `uniform` from the counters z, which it overwrites.
Tensor uniform_from(const Tensor& z) {
  z.bitwise_xor_(shifted_right(z, 30)).mul_(static_cast<int64_t>(multipliers[0]));
  z.bitwise_xor_(shifted_right(z, 27)).mul_(static_cast<int64_t>(multipliers[1]));
  z.bitwise_xor_(shifted_right(z, 31));
  return shifted_right(z, 11).to(at::kDouble).mul_(0x1p-53);
}

template <class Scalar, class Draw>
Tensor filled(at::IntArrayRef shape, Draw draw) {
  Tensor result = at::empty(shape, c10::CppTypeToScalarType<Scalar>::value);
  std::generate_n(result.data_ptr<Scalar>(), result.numel(), draw);
  return result;
}

}  // namespace

RandomStream::RandomStream(std::uint64_t seed) : key_(mix(seed + golden_step)) {}

RandomStream RandomStream::child(std::string_view purpose) const {
  RandomStream stream(~key_);
  for (const unsigned char letter : purpose) stream = stream.child(int64_t{letter});
  return stream;
}

RandomStream RandomStream::child(int64_t index) const {
  return RandomStream(key_ ^ mix(static_cast<std::uint64_t>(index) + golden_step));
}

std::uint64_t RandomStream::bits() { return mix(key_ + golden_step * ++drawn_); }

double RandomStream::uniform() { return static_cast<double>(bits() >> 11U) * 0x1p-53; }

double RandomStream::normal() {
  // Box and Muller.
  const double radius = std::sqrt(-2 * std::log(1 - uniform()));
  return radius * std::cos(2 * std::numbers::pi * uniform());
}

int64_t RandomStream::below(int64_t count) {
  // The bias is count / 2^64.
  return static_cast<int64_t>(bits() % static_cast<std::uint64_t>(count));
}

Tensor RandomStream::uniform(at::IntArrayRef shape) {
  return filled<double>(shape, [this] { return uniform(); });
}

Tensor RandomStream::normal(at::IntArrayRef shape) {
  return filled<double>(shape, [this] { return normal(); });
}

Tensor RandomStream::normal(at::IntArrayRef shape, const at::TensorOptions& options) {
  if (options.device().is_cpu()) return normal(shape).to(options);
  const int64_t count = c10::multiply_integers(shape);
  const Tensor offsets =
      at::arange(count, options.dtype(at::kLong)).mul_(static_cast<int64_t>(2 * golden_step));
  const auto uniforms = [&](std::uint64_t place) {
    return uniform_from(offsets + static_cast<int64_t>(key_ + golden_step * (drawn_ + place)));
  };
  const Tensor radii = (1 - uniforms(1)).log_().mul_(-2).sqrt_();
  radii.mul_(uniforms(2).mul_(2 * std::numbers::pi).cos_());
  drawn_ += 2 * count;
  return radii.view(shape).to(options);
}

Tensor RandomStream::below(int64_t count, at::IntArrayRef shape) {
  return filled<int64_t>(shape, [&] { return below(count); });
}

Tensor RandomStream::permutation(int64_t count) {
  Tensor order = at::arange(count, at::kLong);
  auto* entries = order.data_ptr<int64_t>();
  for (int64_t i = count - 1; i > 0; --i) std::swap(entries[i], entries[below(i + 1)]);
  return order;
}

}  // namespace residua
