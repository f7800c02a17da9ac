// Fields are stored as [grid, batch, channel], so that resampling along an axis is one large
// matrix product, or a few.
#include "operators/cno.hpp"

#include <algorithm>
#include <numbers>

#include "operators/initial_weights.hpp"

namespace residua {
namespace {

struct Sizes {
  std::vector<int64_t> widths;
  int64_t blocks;
  int64_t kernel;

  int64_t halvings() const { return std::ssize(widths) - 1; }
};

/// Fourier interpolation from `points` periodic points to twice as many, with the Nyquist
/// coefficient split equally. Half its transpose truncates the series again.
/// Shape: [2 points, points].
Tensor doubling_matrix(int64_t points) {
  const Tensor j = at::arange(points / 2 + 1, at::kDouble);
  const Tensor multiplicity = ((j > 0) & (2 * j < points)).to(at::kDouble) + 1;
  const Tensor offsets = at::arange(2 * points);
  const Tensor phase = at::outer(offsets.to(at::kDouble), j) * (std::numbers::pi / points);
  const Tensor dirichlet = phase.cos().mv(multiplicity) / points;
  return dirichlet.take((offsets.unsqueeze(1) - 2 * at::arange(points)).remainder(2 * points));
}

/// The field as [before, n, after], where n is the extent of `axis`.
Tensor around(int64_t axis, const Tensor& h) {
  return h.reshape({c10::multiply_integers(h.sizes().slice(0, axis)), h.size(axis), -1});
}

/// The product of a matrix with every line of the field along `axis`.
Tensor along(int64_t axis, const Tensor& matrix, const Tensor& h) {
  const Tensor lines = around(axis, h);
  std::vector<int64_t> shape = h.sizes().vec();
  shape[axis] = matrix.size(0);
  return matrix.expand({lines.size(0), -1, -1}).bmm(lines).view(shape);
}

/// Resampling between one level's grid and the grid of twice its points.
class Resampler {
 public:
  /// Takes each axis's doubling matrix.
  Resampler(const std::vector<Tensor>& doubling, const at::TensorOptions& options) {
    for (const Tensor& matrix : doubling) doubling_.push_back(upload(matrix, options));
  }

  Tensor doubled(Tensor h) const {
    for (int64_t axis = axes() - 1; axis >= 0; --axis) h = along(axis, doubling_[axis], h);
    return h;
  }

  Tensor halved(Tensor h) const {
    for (int64_t axis = 0; axis < axes(); ++axis) h = along(axis, doubling_[axis].t() / 2, h);
    return h;
  }

  /// halve(LeakyReLU(double(h))) over the axes from `axis` on. Doubling keeps the old points and
  /// adds the midpoints M h, so along one axis this is (s(h) + M' s(M h)) / 2, at half the cost.
  Tensor activated(const Tensor& h, int64_t axis = 0) const {
    if (axis == axes()) return at::leaky_relu(h, 0.1);
    const Tensor midpoints = doubling_[axis].slice(0, 1, std::nullopt, 2);
    const Tensor on = around(axis, activated(h, axis + 1));
    const Tensor between = around(axis, activated(along(axis, midpoints, h), axis + 1));
    return at::baddbmm(on, midpoints.t().expand({on.size(0), -1, -1}), between, 0.5, 0.5)
        .view_as(h);
  }

 private:
  int64_t axes() const { return std::ssize(doubling_); }

  std::vector<Tensor> doubling_;
};

/// With the batch as an image's second axis, the field is already in the channels-last order in
/// which convolutions are fastest. Shapes: [x, batch, in] -> [x, batch, out].
Tensor convolve_circular(const Tensor& h, const Tensor& weight, const Tensor& bias) {
  const int64_t reach = weight.size(2) / 2;
  const Tensor wrapped = at::cat({h.narrow(0, h.size(0) - reach, reach), h, h.narrow(0, 0, reach)});
  const Tensor image = wrapped.unsqueeze(0).permute({0, 3, 1, 2});
  return at::conv2d(image, weight.unsqueeze(3), bias).permute({0, 2, 3, 1}).squeeze(0);
}

/// Shapes: [x, y, batch, in] -> [x, y, batch, out].
Tensor convolve_padded(const Tensor& h, const Tensor& weight, const Tensor& bias) {
  const Tensor images = h.permute({2, 3, 0, 1}).contiguous(at::MemoryFormat::ChannelsLast);
  return at::conv2d(images, weight, bias, /*stride=*/1, /*padding=*/weight.size(2) / 2)
      .permute({2, 3, 0, 1})
      .contiguous();
}

Tensor convolve(const OperatorWeights& weights, const std::string& name, const Tensor& h) {
  const Tensor& weight = weights.at(name + "/weight");
  const Tensor& bias = weights.at(name + "/bias");
  return h.dim() == 3 ? convolve_circular(h, weight, bias) : convolve_padded(h, weight, bias);
}

std::string down_name(int64_t level) { return std::format("down_{}", level); }
std::string up_name(int64_t level) { return std::format("up_{}", level); }
std::string block_name(int64_t block, int64_t half) {
  return std::format("block_{}/{}", block, half);
}

class Cno final : public OperatorNetwork {
 public:
  Cno(Signature signature, Sizes sizes)
      : signature_(std::move(signature)),
        sizes_(std::move(sizes)),
        doubling_(sizes_.widths.size()) {
    for (int64_t level = 0; level <= sizes_.halvings(); ++level) {
      for (const int64_t points : signature_.grid) {
        doubling_[level].push_back(doubling_matrix(points >> level));
      }
    }
  }

  OperatorWeights initial_weights(const RandomStream& random) const override {
    InitialWeights initial{.random = random};
    const auto draw = [&](const std::string& name, int64_t in, int64_t out) {
      std::vector<int64_t> shape{out, in};
      shape.insert(shape.end(), signature_.grid.size(), sizes_.kernel);
      initial.draw_layer(name, shape, c10::multiply_integers(shape) / out, out);
    };
    const std::vector<int64_t>& widths = sizes_.widths;
    draw("lift", signature_.inputs, widths.front());
    for (int64_t level = 0; level < sizes_.halvings(); ++level) {
      draw(down_name(level + 1), widths[level], widths[level + 1]);
      draw(up_name(level), widths[level + 1] + widths[level], widths[level]);
    }
    for (int64_t block = 0; block < sizes_.blocks; ++block) {
      draw(block_name(block, 0), widths.back(), widths.back());
      draw(block_name(block, 1), widths.back(), widths.back());
    }
    draw("output", widths.front(), signature_.outputs);
    return initial.weights;
  }

  Tensor forward(const OperatorWeights& weights, const Tensor& channels) const override {
    require_channels(signature_, channels);
    std::vector<Resampler> grids;
    grids.reserve(doubling_.size());
    for (const std::vector<Tensor>& level : doubling_)
      grids.emplace_back(level, channels.options());

    Tensor h = convolve(weights, "lift", channels.movedim({0, 1}, {-2, -1}));
    std::vector<Tensor> skips;
    for (int64_t level = 1; level <= sizes_.halvings(); ++level) {
      skips.push_back(h);
      h = grids[level].activated(convolve(weights, down_name(level), grids[level].halved(h)));
    }
    for (int64_t block = 0; block < sizes_.blocks; ++block) {
      const Tensor inner = grids.back().activated(convolve(weights, block_name(block, 0), h));
      h = h + convolve(weights, block_name(block, 1), inner);
    }
    for (int64_t level = sizes_.halvings() - 1; level >= 0; --level) {
      const Tensor joined = at::cat({grids[level + 1].doubled(h), skips[level]}, -1);
      h = grids[level].activated(convolve(weights, up_name(level), joined));
    }
    return convolve(weights, "output", h).movedim({-2, -1}, {0, 1});
  }

  double seconds_per_example() const override {
    constexpr double seconds_per_value = 2e-7;
    return seconds_per_value * c10::multiply_integers(signature_.grid) * sizes_.widths.front();
  }

 private:
  Signature signature_;
  Sizes sizes_;
  std::vector<std::vector<Tensor>> doubling_;  // By level and axis.
};

Sizes read_sizes(const Settings& settings, const Sizes& usual) {
  Sizes sizes{.widths = settings.integers("widths", usual.widths, {.min = 1, .max = 1024}),
              .blocks = settings.integer("blocks", usual.blocks, {.min = 0, .max = 64}),
              .kernel = settings.integer("kernel", usual.kernel, {.min = 1, .max = 63})};
  if (sizes.widths.size() < 2 || sizes.widths.size() > 12) {
    throw settings.error("widths", "found " + describe(Value::array_of(sizes.widths)),
                         "list the channels of 2 to 12 levels, from the finest: " +
                             describe(Value::array_of(usual.widths)));
  }
  if (sizes.kernel % 2 == 0) {
    throw settings.error("kernel", std::format("a kernel of {} points has no centre", sizes.kernel),
                         "give an odd number");
  }
  return sizes;
}

}  // namespace

std::unique_ptr<OperatorNetwork> read_cno(const Settings& settings, const Signature& signature) {
  Sizes sizes =
      read_sizes(settings, signature.grid.size() == 1
                               ? Sizes{.widths = {16, 24, 32, 32}, .blocks = 2, .kernel = 5}
                               : Sizes{.widths = {8, 16, 32, 32}, .blocks = 2, .kernel = 3});
  const int64_t factor = int64_t{1} << sizes.halvings();
  for (const int64_t points : signature.grid) {
    if (points % factor == 0) continue;
    throw settings.error(
        "widths",
        std::format("a CNO of {} levels needs a multiple of {} points along each axis, but the "
                    "models' grid has {}",
                    sizes.widths.size(), factor, points),
        std::format("set the equation's `points` to {}, or list fewer widths",
                    (points / factor + 1) * factor));
  }
  if (const int64_t coarsest = signature.grid.front() / factor;
      signature.grid.size() == 1 && sizes.kernel / 2 > coarsest) {
    throw settings.error("kernel",
                         std::format("a kernel of {} points reaches further than a whole period of "
                                     "the coarsest level, which has {}",
                                     sizes.kernel, coarsest),
                         std::format("give at most {}, or list fewer widths", 2 * coarsest + 1));
  }
  return std::make_unique<Cno>(signature, std::move(sizes));
}

}  // namespace residua
