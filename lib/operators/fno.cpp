#include "operators/fno.hpp"

#include <cmath>
#include <numbers>

namespace residua {
namespace {

struct Sizes {
  int64_t width;
  int64_t depth;
  int64_t modes;
  int64_t head_width;
};

std::string layer_name(int64_t index) { return std::format("layer_{}", index); }

/// h W + b at every point. Shapes: [x, batch, in] -> [x, batch, out].
Tensor pointwise(const OperatorWeights& weights, const std::string& name, const Tensor& h) {
  return at::addmm(weights.at(name + "/bias"), h.flatten(0, 1), weights.at(name + "/weight"))
      .unflatten(0, {h.size(0), h.size(1)});
}

/// So few modes are kept that both transforms are cheapest as dense products. With x as the
/// leading axis, each is one product for the whole batch.
class Fno final : public OperatorNetwork {
 public:
  Fno(Signature signature, const Sizes& sizes) : signature_(std::move(signature)), sizes_(sizes) {
    const auto n = static_cast<double>(signature_.grid.front());
    const Tensor j = at::arange(sizes.modes, at::kDouble);
    const Tensor phase = at::outer(j, at::arange(n, at::kDouble)) * (2 * std::numbers::pi / n);
    const Tensor waves = at::stack({phase.cos(), -phase.sin()});  // [2, modes, x]
    // Every mode but the constant stands for its conjugate too.
    const Tensor multiplicity = (j > 0).to(at::kDouble).unsqueeze(1) + 1;
    analysis_ = waves.flatten(0, 1) / n;
    synthesis_ = (waves * multiplicity).flatten(0, 1).t().contiguous();
  }

  OperatorWeights initial_weights(const RandomStream& random) const override {
    OperatorWeights weights;
    const auto draw = [&](const std::string& name, at::IntArrayRef shape, double bound) {
      weights[name] = (2 * random.child(name).uniform(shape) - 1) * bound;
    };
    const auto draw_pointwise = [&](const std::string& name, int64_t in, int64_t out) {
      draw(name + "/weight", {in, out}, 1 / std::sqrt(in));
      draw(name + "/bias", {out}, 1 / std::sqrt(in));
    };
    const int64_t width = sizes_.width;
    draw_pointwise("lift", signature_.inputs, width);
    for (int64_t index = 0; index < sizes_.depth; ++index) {
      const std::string name = layer_name(index);
      draw_pointwise(name, width, width);
      // R starts near zero, so that a mode which training never excites stays silent.
      draw(name + "/real", {sizes_.modes, width, width}, 1.0 / (width * width));
      draw(name + "/imag", {sizes_.modes, width, width}, 1.0 / (width * width));
    }
    draw_pointwise("head", width, sizes_.head_width);
    draw_pointwise("output", sizes_.head_width, signature_.outputs);
    return weights;
  }

  Tensor forward(const OperatorWeights& weights, const Tensor& channels) const override {
    require_shape(channels, {any_extent, signature_.inputs, signature_.grid.front()}, "channels");
    const Tensor analysis = upload(analysis_, channels.options());
    const Tensor synthesis = upload(synthesis_, channels.options());

    Tensor h = pointwise(weights, "lift", channels.permute({2, 0, 1}));  // [x, batch, width]
    for (int64_t index = 0; index < sizes_.depth; ++index) {
      const std::string name = layer_name(index);
      // a + i b = FFT(h), each [modes, batch, width]
      const std::vector<Tensor> parts =
          analysis.mm(h.flatten(1)).view({2, sizes_.modes, -1, sizes_.width}).unbind();
      const Tensor& a = parts[0];
      const Tensor& b = parts[1];
      // (a + i b) R
      const Tensor& real = weights.at(name + "/real");
      const Tensor& imag = weights.at(name + "/imag");
      const Tensor mixed = at::cat({a.bmm(real) - b.bmm(imag), a.bmm(imag) + b.bmm(real)});
      // h <- GELU(h W + b + IFFT(...))
      const Tensor local = pointwise(weights, name, h).flatten(1);
      h = at::gelu(at::addmm(local, synthesis, mixed.flatten(1))).view_as(h);
    }
    return pointwise(weights, "output", at::gelu(pointwise(weights, "head", h))).permute({1, 2, 0});
  }

 private:
  Signature signature_;
  Sizes sizes_;
  Tensor analysis_;   // [2 modes, x]: real parts, then imaginary parts.
  Tensor synthesis_;  // [x, 2 modes]
};

}  // namespace

std::unique_ptr<OperatorNetwork> read_fno(const Settings& settings, const Signature& signature) {
  if (signature.grid.size() != 1) {
    throw std::invalid_argument("the FNO needs a 1D grid, not " + describe(signature.grid));
  }
  const Sizes sizes{.width = settings.integer("width", 32, {.min = 1, .max = 1024}),
                    .depth = settings.integer("depth", 4, {.min = 1, .max = 64}),
                    .modes = settings.integer("modes", 16, {.min = 1}),
                    .head_width = settings.integer("head_width", 64, {.min = 1, .max = 4096})};
  if (const int64_t points = signature.grid.front(); sizes.modes > points / 2) {
    throw settings.error("modes", std::format("{} modes do not fit {} points", sizes.modes, points),
                         std::format("keep at most {} modes", points / 2));
  }
  return std::make_unique<Fno>(signature, sizes);
}

}  // namespace residua
