#include "pinn/assessment/error_basis.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "pinn/gauss_newton/first_guess.hpp"
#include "pinn/recipe.hpp"

namespace residua {
namespace {

/// The weight with which a further unit is read. It is far below rounding, and its square is far
/// above the least normal number.
constexpr double faint_weight = 1e-40;
/// Of a basis with a second network, the most that the first gives.
constexpr double own_share = 0.7;

ErrorBasis widened_basis(const FittedWindow& window, const NetworkFamily& networks, int64_t width,
                         const RandomStream& random) {
  ErrorBasis basis{.window = window, .columns = {}};
  basis.window.replace_network(networks.widened(window, width, random));
  const Tensor& theta = basis.window.theta;
  theta.add_(theta.eq(0) * random.child("faint").normal(theta.sizes()), faint_weight);
  basis.columns = at::arange(theta.size(0));
  return basis;
}

/// Frequencies for `count` sines of a network's inputs: from the lowest up to those that so many
/// can resolve, or to the data's. Shape: [inputs, count].
Tensor sine_frequencies(const Problem& part, const Network& network, int64_t count,
                        RandomStream random) {
  const std::vector<double> wavenumbers = data_wavenumbers(part);
  const double resolved = 0.5 * std::pow(count, 1.0 / std::ssize(part.axes));
  std::vector<double> gains;
  for (std::size_t a = 0; a < part.axes.size(); ++a) {
    const InputAxis& input = network.axes()[a];
    const double gain = std::max(resolved * scaled_input(part.axes[a]).scale, wavenumbers[a]);
    // A sine of a cosine has overtones.
    gains.insert(gains.end(), input.periodic ? 2 : 1,
                 gain / input.scale * (input.periodic ? 0.4 : 1));
  }
  gains.resize(network.width(0), 1);  // For any inputs beyond the coordinates.
  return at::tensor(gains).unsqueeze(1) * random.normal({std::ssize(gains), count}) *
         at::linspace(0.1, 1, count, at::kDouble);
}

ErrorBasis second_network_basis(const Problem& part, const FittedWindow& window, int64_t count,
                                const RandomStream& random) {
  const int64_t size = window.theta.size(0);
  const int64_t own = std::min<int64_t>(size, std::llround(own_share * count));
  const Signal first = window.network.nodes().size();
  const int64_t outputs = window.network.width(first);
  const int64_t units = (count - own) / outputs + 1;

  Network network = window.network;
  const Signal hidden = network.dense("second.sines", 0, units, Activation::sine);
  network.blend("second", first, network.dense("second.output", hidden, outputs, Activation::none));
  const auto& sines = std::get<Dense>(network.nodes()[first]);
  const auto& output = std::get<Dense>(network.nodes()[first + 1]);

  const Tensor theta = at::constant_pad_nd(window.theta, {0, network.layout().size() - size});
  sines.weight.of(theta).copy_(sine_frequencies(part, network, units, random.child("sines")));
  sines.bias->of(theta).copy_(2 * std::numbers::pi * random.child("phases").uniform({units}));
  for (const Dense* layer : {&sines, &output}) {
    if (layer->g) layer->g->of(theta).fill_(1);
  }
  std::get<Blend>(network.nodes().back()).alpha.of(theta).fill_(faint_weight);

  const Tensor is_chosen = at::zeros_like(theta);
  is_chosen.index_fill_(0, random.child("own").permutation(size).narrow(0, 0, own), 1);
  output.weight.of(is_chosen).fill_(1);
  output.bias->of(is_chosen).fill_(1);
  for (const Slot& unknown : network.unknowns()) unknown.of(is_chosen).fill_(1);

  ErrorBasis basis{.window = window, .columns = is_chosen.nonzero().flatten()};
  basis.window.network = std::move(network);
  basis.window.theta = theta;
  return basis;
}

}  // namespace

ErrorBasis error_basis(const Problem& part, const FittedWindow& window,
                       const NetworkFamily* networks, int64_t count, const RandomStream& random) {
  if (networks && networks->can_grow()) {
    int64_t width = networks->width_of(window) + 1;
    while (networks->size(width + 1) <= count) ++width;
    return widened_basis(window, *networks, width, random);
  }
  return second_network_basis(part, window, count, random);
}

}  // namespace residua
