// Fields are stored as [grid, batch, channel], as the resampler needs them.
#include "operators/cno.hpp"

#include "operators/initial_weights.hpp"
#include "operators/resampler.hpp"

namespace residua {
namespace {

struct CnoSizes {
  std::vector<int64_t> widths;
  int64_t blocks;
  int64_t kernel;

  int64_t halvings() const { return std::ssize(widths) - 1; }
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
  Cno(Signature signature, CnoSizes sizes)
      : signature_(std::move(signature)), sizes_(std::move(sizes)) {
    std::vector<int64_t> grid = signature_.grid;
    for (int64_t level = 0; level <= sizes_.halvings(); ++level) {
      grids_.emplace_back(grid);
      for (int64_t& points : grid) points /= 2;
    }
  }

  OperatorWeights initial_weights(const RandomStream& random) const override {
    InitialWeights initial{.random = random};
    const auto draw = [&](const std::string& name, int64_t in, int64_t out,
                          double gain = variance_keeping_gain) {
      std::vector<int64_t> shape{out, in};
      shape.insert(shape.end(), signature_.grid.size(), sizes_.kernel);
      initial.draw_layer(name, shape, c10::multiply_integers(shape) / out, out, gain);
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
    draw("output", widths.front(), signature_.outputs, /*gain=*/1);
    return initial.weights;
  }

  Tensor forward(const OperatorWeights& weights, const Tensor& channels) const override {
    require_channels(signature_, channels);
    std::vector<Resampler> grids = grids_;
    for (Resampler& grid : grids) grid = grid.to(channels.options());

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

  double weight_count() const override {
    const std::vector<int64_t>& widths = sizes_.widths;
    double pairs = 2.0 * sizes_.blocks * widths.back() * widths.back();
    for (int64_t level = 0; level < sizes_.halvings(); ++level) {
      pairs += (2.0 * widths[level + 1] + widths[level]) * widths[level];
    }
    return pairs * std::pow(sizes_.kernel, signature_.grid.size());
  }

  double seconds_per_example() const override {
    constexpr double overhead = 2e-4;
    constexpr double seconds_per_value = 2e-7;
    return overhead +
           seconds_per_value * c10::multiply_integers(signature_.grid) * sizes_.widths.front();
  }

 private:
  Signature signature_;
  CnoSizes sizes_;
  std::vector<Resampler> grids_;  // By level.
};

CnoSizes read_sizes(const Settings& settings, const CnoSizes& usual) {
  CnoSizes sizes{.widths = settings.integers("widths", usual.widths, {.min = 1, .max = 1024}),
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
  CnoSizes sizes =
      read_sizes(settings, signature.grid.size() == 1
                               ? CnoSizes{.widths = {16, 24, 32, 32}, .blocks = 2, .kernel = 5}
                               : CnoSizes{.widths = {8, 16, 32, 32}, .blocks = 2, .kernel = 3});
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
