#include "nets/architectures.hpp"

#include <array>

namespace residua {
namespace {

constexpr Signal input = 0;
constexpr Range widths{.min = 1, .max = 8192};
constexpr Range depths{.min = 1, .max = 64};

/// The embedded input, through Fourier features if there are any.
Signal features(Network& network, const Settings& model, int64_t default_count) {
  const int64_t count = model.integer("fourier_features", default_count, {.min = 0, .max = 4096});
  const double scale = model.number("fourier_scale", 1, positive);
  return count > 0 ? network.fourier_features(input, count, scale) : input;
}

double factorisation_mean(const Settings& model) {
  return model.number("factorisation_mean", 1, {.min = -10, .max = 10});
}

/// `depth` tanh layers and a linear output.
Network mlp(const Settings& model, std::vector<InputAxis> axes, int64_t fields) {
  const int64_t width = model.integer("width", 64, widths);
  const int64_t depth = model.integer("depth", 4, depths);
  // A problem file can carry PirateNet's constant, whichever kind is chosen later.
  factorisation_mean(model);
  model.leave_out("factorisation_mean");

  Network network(std::move(axes), std::nullopt);
  Signal x = features(network, model, 0);
  for (int64_t layer = 0; layer < depth; ++layer) {
    x = network.dense("layer" + std::to_string(layer), x, width, Activation::tanh);
  }
  network.dense("output", x, fields, Activation::none);
  return network;
}

/// Wang et al., "PirateNets: Physics-informed Deep Learning with Residual Adaptive Networks", with
/// `depth` blocks. Every block starts as the identity.
Network piratenet(const Settings& model, std::vector<InputAxis> axes, int64_t fields) {
  const int64_t width = model.integer("width", 64, widths);
  const int64_t depth = model.integer("depth", 3, depths);

  Network network(std::move(axes), factorisation_mean(model));
  const Signal e = features(network, model, width / 2);
  const Signal u = network.dense("u", e, width, Activation::tanh);
  const Signal v = network.dense("v", e, width, Activation::tanh);
  // The skip connection needs the full width; the paper's features already have it.
  Signal x = network.width(e) == width ? e : network.dense("lift", e, width, Activation::tanh);
  for (int64_t block = 0; block < depth; ++block) {
    const std::string name = "block" + std::to_string(block);
    const Signal a = network.dense(name + ".a", x, width, Activation::tanh);
    const Signal b = network.dense(name + ".b", network.gate(a, u, v), width, Activation::tanh);
    const Signal h = network.dense(name + ".h", network.gate(b, u, v), width, Activation::tanh);
    x = network.blend(name, x, h);
  }
  network.dense("output", x, fields, Activation::none);
  return network;
}

struct Architecture {
  const char* name;
  Network (*read)(const Settings&, std::vector<InputAxis>, int64_t);
};

// A new architecture is a function that appends nodes to a Network, with a row here.
constexpr std::array architectures{Architecture{"mlp", mlp}, Architecture{"piratenet", piratenet}};

}  // namespace

Network read_network(const Settings& model, std::vector<InputAxis> axes, int64_t fields) {
  return choose_row(model, "kind", "mlp", architectures).read(model, std::move(axes), fields);
}

}  // namespace residua
