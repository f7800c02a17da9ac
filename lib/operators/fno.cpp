#include "operators/fno.hpp"

#include <algorithm>
#include <numbers>

#include "operators/initial_weights.hpp"

namespace residua {
namespace {

struct FnoSizes {
  int64_t width;
  int64_t depth;
  int64_t modes;
  int64_t head_width;
};

constexpr std::array usual_sizes = {
    FnoSizes{.width = 32, .depth = 4, .modes = 16, .head_width = 64},
    FnoSizes{.width = 16, .depth = 4, .modes = 8, .head_width = 64}};

std::string layer_name(int64_t index) { return std::format("layer_{}", index); }

/// h W + b at every point. Shapes: [point, batch, in] -> [point, batch, out].
Tensor pointwise(const OperatorWeights& weights, const std::string& name, const Tensor& h) {
  return at::addmm(weights.at(name + "/bias"), h.flatten(0, 1), weights.at(name + "/weight"))
      .unflatten(0, {h.size(0), h.size(1)});
}

/// The real and imaginary parts of exp(-2 pi i j x / points). Shapes: [modes] -> [2, modes, x].
Tensor waves(const Tensor& j, int64_t points) {
  const auto n = static_cast<double>(points);
  const Tensor phase = at::outer(j, at::arange(n, at::kDouble)) * (2 * std::numbers::pi / n);
  return at::stack({phase.cos(), -phase.sin()});
}

/// The Fourier transform along one axis, and its inverse. So few modes are kept that both are
/// cheapest as dense products. With the grid's axes leading, each serves the whole batch at once.
struct DenseTransform {
  Tensor analysis;
  Tensor synthesis;

  DenseTransform to(const at::TensorOptions& options) const {
    return {.analysis = upload(analysis, options), .synthesis = upload(synthesis, options)};
  }
};

/// Between real values [x] and the modes 0 to `modes` - 1, as [part, mode] or as [mode, part].
DenseTransform real_transform(int64_t points, int64_t modes, int64_t part_axis) {
  const Tensor j = at::arange(modes, at::kDouble);
  const Tensor parts = waves(j, points);
  // Every mode but the constant stands for its conjugate too.
  const Tensor multiplicity = (j > 0).to(at::kDouble).unsqueeze(1) + 1;
  return {.analysis = parts.movedim(0, part_axis).flatten(0, 1) / static_cast<double>(points),
          .synthesis = (parts * multiplicity).movedim(0, part_axis).flatten(0, 1).t().contiguous()};
}

/// Between complex values [part, y] and the modes -`modes` to `modes` - 1, as [mode, part].
DenseTransform complex_transform(int64_t points, int64_t modes) {
  const Tensor parts = waves(at::arange(-modes, modes, at::kDouble), points);
  const Tensor real = at::cat({parts[0], -parts[1]}, 1);
  const Tensor imag = at::cat({parts[1], parts[0]}, 1);
  const Tensor matrix = at::stack({real, imag}, 1).flatten(0, 1);
  return {.analysis = matrix / static_cast<double>(points), .synthesis = matrix.t().contiguous()};
}

/// The parts of (a + i b) R. Shapes: twice [mode, batch, width] -> the same.
std::vector<Tensor> mix(const OperatorWeights& weights, const std::string& name,
                        const std::vector<Tensor>& parts) {
  const Tensor& a = parts[0];
  const Tensor& b = parts[1];
  const Tensor& real = weights.at(name + "/real");
  const Tensor& imag = weights.at(name + "/imag");
  return {a.bmm(real) - b.bmm(imag), a.bmm(imag) + b.bmm(real)};
}

class Fno final : public OperatorNetwork {
 public:
  Fno(Signature signature, const FnoSizes& sizes)
      : signature_(std::move(signature)),
        sizes_(sizes),
        axes_{real_transform(signature_.grid.front(), sizes.modes, is_planar() ? 1 : 0)} {
    if (is_planar()) axes_.push_back(complex_transform(signature_.grid.back(), sizes.modes));
  }

  OperatorWeights initial_weights(const RandomStream& random) const override {
    InitialWeights initial{.random = random};
    const double gain = is_planar() ? variance_keeping_gain : 1;
    const auto draw_pointwise = [&](const std::string& name, int64_t in, int64_t out) {
      initial.draw_layer(name, {in, out}, in, out, gain);
    };
    const int64_t width = sizes_.width;
    draw_pointwise("lift", signature_.inputs, width);
    for (int64_t index = 0; index < sizes_.depth; ++index) {
      const std::string name = layer_name(index);
      draw_pointwise(name, width, width);
      // R starts near zero, so that a mode which training never excites stays near zero.
      initial.draw(name + "/real", {mode_count(), width, width}, 1.0 / (width * width));
      initial.draw(name + "/imag", {mode_count(), width, width}, 1.0 / (width * width));
    }
    draw_pointwise("head", width, sizes_.head_width);
    initial.draw_layer("output", {sizes_.head_width, signature_.outputs}, sizes_.head_width,
                       signature_.outputs, /*gain=*/1);
    return initial.weights;
  }

  Tensor forward(const OperatorWeights& weights, const Tensor& channels) const override {
    require_channels(signature_, channels);
    std::vector<DenseTransform> axes = axes_;
    for (DenseTransform& axis : axes) axis = axis.to(channels.options());
    const DenseTransform& x = axes.front();
    const int64_t rows = signature_.grid.front();

    // Shape: [point, batch, width].
    Tensor h = pointwise(weights, "lift", channels.flatten(2).permute({2, 0, 1}));
    for (int64_t index = 0; index < sizes_.depth; ++index) {
      const std::string name = layer_name(index);
      // R FFT(h)
      const Tensor spectrum = x.analysis.mm(h.view({rows, -1}));
      const Tensor mixed = is_planar() ? mix_in_plane(weights, name, spectrum, axes.back())
                                       : mix_on_line(weights, name, spectrum);
      // h <- GELU(h W + b + IFFT(...))
      const Tensor local = pointwise(weights, name, h).view({rows, -1});
      h = at::gelu(at::addmm(local, x.synthesis, mixed.view_as(spectrum))).view_as(h);
    }
    const Tensor outputs = pointwise(weights, "output", at::gelu(pointwise(weights, "head", h)));
    return outputs.permute({1, 2, 0}).unflatten(2, signature_.grid);
  }

  double weight_count() const override {
    return (2.0 * mode_count() + 1) * sizes_.width * sizes_.width * sizes_.depth;
  }

  double seconds_per_example() const override {
    constexpr double overhead = 1e-4;
    constexpr double seconds_per_value = 1.3e-8;
    return overhead + seconds_per_value * c10::multiply_integers(signature_.grid) *
                          (sizes_.depth * sizes_.width + sizes_.head_width);
  }

 private:
  bool is_planar() const { return signature_.grid.size() == 2; }
  int64_t mode_count() const { return sizes_.modes * (is_planar() ? 2 * sizes_.modes : 1); }

  /// `spectrum` and the result lie in memory as [part, mode, batch, width].
  Tensor mix_on_line(const OperatorWeights& weights, const std::string& name,
                     const Tensor& spectrum) const {
    return at::cat(mix(weights, name, spectrum.view({2, sizes_.modes, -1, sizes_.width}).unbind()));
  }

  /// `spectrum` and the result lie in memory as [mode, part, y, batch, width].
  Tensor mix_in_plane(const OperatorWeights& weights, const std::string& name,
                      const Tensor& spectrum, const DenseTransform& y) const {
    const auto for_each_mode = [&](const Tensor& matrix, const Tensor& values) {
      return matrix.expand({sizes_.modes, -1, -1})
          .bmm(values.view({sizes_.modes, matrix.size(1), -1}));
    };
    const Tensor full = for_each_mode(y.analysis, spectrum);
    const Tensor mixed =
        at::stack(mix(weights, name, full.view({mode_count(), 2, -1, sizes_.width}).unbind(1)), 1);
    return for_each_mode(y.synthesis, mixed);
  }

  Signature signature_;
  FnoSizes sizes_;
  std::vector<DenseTransform> axes_;
};

}  // namespace

std::unique_ptr<OperatorNetwork> read_fno(const Settings& settings, const Signature& signature) {
  const FnoSizes& usual = usual_sizes.at(signature.grid.size() - 1);
  const FnoSizes sizes{
      .width = settings.integer("width", usual.width, {.min = 1, .max = 1024}),
      .depth = settings.integer("depth", usual.depth, {.min = 1, .max = 64}),
      .modes = settings.integer("modes", usual.modes, {.min = 1}),
      .head_width = settings.integer("head_width", usual.head_width, {.min = 1, .max = 4096})};
  if (const int64_t points = std::ranges::min(signature.grid); sizes.modes > points / 2) {
    throw settings.error("modes", std::format("{} modes do not fit {} points", sizes.modes, points),
                         std::format("keep at most {} modes", points / 2));
  }
  return std::make_unique<Fno>(signature, sizes);
}

}  // namespace residua
