#include "pinn/gauss_newton/window_network.hpp"

#include <algorithm>
#include <cmath>

#include "equation/axes.hpp"
#include "equation/domain.hpp"
#include "equation/probe.hpp"
#include "nets/jet_pass.hpp"
#include "pinn/gauss_newton/first_guess.hpp"
#include "pinn/recipe.hpp"

namespace residua {
namespace {

/// An untrained network's outputs are about this share of their sizes.
constexpr double first_output = 0.1;

const Dense& layer_of(const Node& node) { return std::get<Dense>(node); }

/// Normal weights of variance 1 / inputs, and small biases.
void draw_layer(const Dense& layer, const Tensor& theta, RandomStream random) {
  const double deviation = 1 / std::sqrt(layer.weight.shape[0]);
  layer.weight.of(theta).copy_(deviation * random.normal(layer.weight.shape));
  layer.bias->of(theta).copy_(0.1 * deviation * random.normal(layer.bias->shape));
}

/// By input of the first layer, the deviation of its weights. Shape: [inputs, 1].
Tensor first_layer_gains(const Network& network, const Problem& part, const Structure& structure) {
  const std::vector<double> wavenumbers = data_wavenumbers(part, structure);
  std::vector<double> gains;
  for (std::size_t a = 0; a < wavenumbers.size(); ++a) {
    const InputAxis& input = network.axes()[a];
    const double gain =
        std::max(2 / std::sqrt(embedded_width(network.axes())), 0.8 * wavenumbers[a] / input.scale);
    gains.insert(gains.end(), input.periodic ? 2 : 1, gain);
  }
  gains.resize(network.width(0), 1);
  return at::tensor(gains).unsqueeze(1);
}

std::vector<double> by_field(const std::map<int, double>& map) {
  std::vector<double> values;
  values.reserve(map.size());
  for (const auto& [field, value] : map) values.push_back(value);
  return values;
}

std::map<int, double> as_map(const Tensor& by_field) {
  std::map<int, double> map;
  for (int field = 0; field < by_field.size(0); ++field)
    map[field] = by_field[field].item<double>();
  return map;
}

/// Rewrites the output layer for other scales of the outputs.
void rescale_outputs(TrainedWindow& window, const OutputScales& before, const OutputScales& after) {
  const auto vector = [](const std::map<int, double>& map) { return at::tensor(by_field(map)); };
  window.theta = window.theta.clone();
  const Dense& output = layer_of(window.network.nodes().back());
  const Tensor sizes = vector(after.sizes);
  const Tensor ratios = vector(before.sizes) / sizes;
  output.weight.of(window.theta).mul_(ratios);
  output.bias->of(window.theta)
      .mul_(ratios)
      .add_((vector(before.offsets) - vector(after.offsets)) / sizes);
}

/// Even points of a window, and as many around its thin layers.
Tensor measuring_points(const TrainedWindow& window, const Problem& problem) {
  const std::vector<Axis> axes = window.axes_of(problem);
  Tensor points = Place(problem).within(axes).probes();
  LayerSampler(window.structure->layers, axes, {}).gather(points, RandomStream(0));
  return points.index({in_domain(problem, points)});
}

/// The fields before any transform. Shapes: [n, axes] -> [fields, n].
Tensor untransformed_values(const TrainedWindow& window, Problem problem, const Tensor& points) {
  problem.transforms.clear();
  return window.values(field_expressions(problem), problem, points);
}

/// Gives each region's outputs the scales of their fields.
void share_scales(TrainedWindow& window) {
  const int fields = static_cast<int>(window.scales.sizes.size());
  for (int output = 0; window.regions() > 1 && output < fields * window.regions(); ++output) {
    window.region_scales.sizes[output] = window.scales.sizes.at(output % fields);
    window.region_scales.offsets[output] = window.scales.offsets.at(output % fields);
  }
}

}  // namespace

NetworkFamily::NetworkFamily(const Problem& problem, std::optional<Network> model, int64_t depth,
                             std::shared_ptr<const Structure> structure)
    : fields_(std::ssize(problem.fields)),
      unknowns_(names_of(problem.learned)),
      model_(std::move(model)),
      depth_(depth),
      structure_(std::move(structure)) {
  for (const Axis& axis : problem.axes) axes_.push_back(scaled_input(axis));
}

std::vector<NetworkFamily> NetworkFamily::candidates(const Problem& problem,
                                                     const std::optional<Network>& model) {
  const auto structure = structure_of(problem, is_initial_value_problem(problem));
  std::vector<NetworkFamily> families{{problem, model, 3, structure}};
  if (!model && problem.axes.size() > 1) families.emplace_back(problem, model, 6, structure);
  return families;
}

int64_t NetworkFamily::output_count() const {
  return std::ssize(copied_fields(structure_->regions, static_cast<int>(fields_)));
}

int64_t NetworkFamily::first_width() const {
  const double hidden_weights = axes_.size() == 1 ? 130 : axes_.size() == 2 ? 400 : 600;
  const int64_t width = std::llround(std::sqrt(hidden_weights / (depth_ - 1)));
  // Outputs of different regions can share units.
  const int64_t outputs = (fields_ + output_count()) / 2;
  return std::max(width, outputs + 4) + std::llround(1.6 * std::sqrt(structure_->inputs.count));
}

int64_t NetworkFamily::width_of(const TrainedWindow& window) const {
  return model_ ? first_width() : window.network.width(1);
}

int64_t NetworkFamily::size(int64_t width) const { return network(width).layout().size(); }

Network NetworkFamily::network(int64_t width) const {
  const int64_t outputs = output_count();
  if (model_) return model_->with_ends(structure_->inputs, outputs);
  Network network(axes_, std::nullopt);
  Signal x = 0;
  for (int64_t layer = 0; layer < depth_; ++layer) {
    x = network.dense("layer" + std::to_string(layer), x, width,
                      layer == 0 ? Activation::sine : Activation::tanh);
  }
  network.dense("output", x, fields_, Activation::none);
  for (const std::string& name : unknowns_) network.add_unknown(name);
  return network.with_ends(structure_->inputs, outputs);
}

TrainedWindow NetworkFamily::fresh(const Problem& part, OutputScales scales, int64_t width,
                                   double stretch, const RandomStream& random) const {
  const Axis& first = part.axes.front();
  TrainedWindow window{.start = first.min,
                       .end = first.max,
                       .network = network(width).with_axis(0, scaled_input(first)),
                       .theta = {},
                       .scales = std::move(scales),
                       .structure = structure_};
  share_scales(window);
  for (const StiffField& stiff : structure_->regions.stiff_fields) {
    const auto output = static_cast<int>(window.region_scales.sizes.size());
    window.region_scales.sizes[output] = window.scales.sizes.at(stiff.field) / stiff.contrast;
    window.region_scales.offsets[output] = 0;
  }
  const Network& chosen = window.network;
  window.theta = chosen.initial_parameters(random);
  if (!model_) {
    for (const Node& node : chosen.nodes()) {
      draw_layer(layer_of(node), window.theta, random.child(layer_of(node).weight.name));
    }
    const Dense& sines = layer_of(chosen.nodes().front());
    sines.weight.of(window.theta)
        .mul_(first_layer_gains(chosen, part, *structure_) * std::sqrt(chosen.width(0)));
    sines.weight.of(window.theta)[0].div_(stretch);
    sines.bias->of(window.theta).copy_(random.child("phases").normal(sines.bias->shape));
  }
  layer_of(chosen.nodes().back()).weight.of(window.theta).mul_(first_output);
  return window;
}

TrainedWindow NetworkFamily::widened(const TrainedWindow& window, int64_t width,
                                     const RandomStream& random) const {
  if (model_ || width <= width_of(window)) return window;
  TrainedWindow wider = window;
  wider.network = network(width).with_axis(0, window.network.axes().front());
  wider.theta = at::zeros({wider.network.layout().size()}, at::kDouble);
  for (std::size_t l = 0; l < wider.network.nodes().size(); ++l) {
    const Dense& before = layer_of(window.network.nodes()[l]);
    const Dense& after = layer_of(wider.network.nodes()[l]);
    draw_layer(after, wider.theta, random.child(after.weight.name));
    const Tensor old_weight = before.weight.of(window.theta);
    const Tensor weight = after.weight.of(wider.theta);
    if (l == 0) {
      // New frequencies lie among and above those that training has found.
      weight.mul_(1.5 * old_weight.square().mean(1, true).sqrt() * std::sqrt(weight.size(0)));
      after.bias->of(wider.theta).copy_(random.child("phases").normal(after.bias->shape));
    }
    const Tensor into_old_units = weight.narrow(1, 0, old_weight.size(1));
    into_old_units.zero_().narrow(0, 0, old_weight.size(0)).copy_(old_weight);
    after.bias->of(wider.theta)
        .narrow(0, 0, old_weight.size(1))
        .copy_(before.bias->of(window.theta));
  }
  for (std::size_t k = 0; k < unknowns_.size(); ++k) {
    wider.network.unknowns()[k]
        .of(wider.theta)
        .copy_(window.network.unknowns()[k].of(window.theta));
  }
  return wider;
}

TrainedWindow NetworkFamily::in_place_of(const TrainedWindow& window) const {
  TrainedWindow own = window;
  own.network = network(window.network.width(1)).with_axis(0, window.network.axes().front());
  own.theta = Tensor();
  own.structure = structure_;
  return own;
}

State NetworkFamily::describe(const TrainedWindow& window) {
  const InputAxis& first = window.network.axes().front();
  State state;
  state.put("interval", at::tensor({window.start, window.end}, at::kDouble));
  state.put("first_input", at::tensor({first.centre, first.scale}, at::kDouble));
  state.put("parameters", window.theta);
  state.put("depth", std::ssize(window.network.nodes()) - 1);
  state.put("width", window.network.width(1));
  state.put("offsets", at::tensor(by_field(window.scales.offsets)));
  state.put("sizes", at::tensor(by_field(window.scales.sizes)));
  if (window.regions() == 1) return state;
  state.put("region_offsets", at::tensor(by_field(window.region_scales.offsets)));
  state.put("region_sizes", at::tensor(by_field(window.region_scales.sizes)));
  return state;
}

TrainedWindow NetworkFamily::restored(const State& described) const {
  const auto entry = [&](const char* name, int k) { return described.at(name)[k].item<double>(); };
  const InputAxis first{.centre = entry("first_input", 0),
                        .scale = entry("first_input", 1),
                        .periodic = axes_.front().periodic};
  const auto scales = [&](const std::string& prefix) {
    return OutputScales{.sizes = as_map(described.at(prefix + "sizes")),
                        .offsets = as_map(described.at(prefix + "offsets"))};
  };
  return {
      .start = entry("interval", 0),
      .end = entry("interval", 1),
      .network = network(described.count("width")).with_axis(0, first),
      .theta = described.at("parameters").clone(),
      .scales = scales(""),
      .structure = structure_,
      .region_scales = structure_->regions.map.count() > 1 ? scales("region_") : OutputScales{}};
}

State describe_windows(const std::vector<TrainedWindow>& windows) {
  State state;
  state.put("structure", windows.front().structure->description);
  for (std::size_t w = 0; w < windows.size(); ++w) {
    state.put("windows/" + std::to_string(w), NetworkFamily::describe(windows[w]));
  }
  return state;
}

std::vector<TrainedWindow> restored_windows(const Problem& problem,
                                            const std::optional<Network>& model,
                                            const State& state) {
  const auto structure = restored_structure(problem, state.part("structure"));
  std::vector<TrainedWindow> windows;
  while (true) {
    const State window = state.part("windows/" + std::to_string(windows.size()));
    if (window.entries().empty() && !windows.empty()) return windows;
    windows.push_back(
        NetworkFamily(problem, model, window.count("depth"), structure).restored(window));
  }
}

TrainedWindow over_interval(const TrainedWindow& window, double start, double end) {
  std::vector<const Dense*> first_layers;
  for (const Node& node : window.network.nodes()) {
    const auto* layer = std::get_if<Dense>(&node);
    if (layer && layer->x == 0) first_layers.push_back(layer);
  }
  const InputAxis before = window.network.axes().front();
  InputAxis after = scaled_input({.min = start, .max = end});
  if (!std::ranges::all_of(first_layers,
                           [](const Dense* layer) { return layer->bias.has_value(); })) {
    after.centre = before.centre;
  }
  TrainedWindow moved{start,
                      end,
                      window.network.with_axis(0, after),
                      window.theta.clone(),
                      window.scales,
                      window.structure,
                      window.region_scales};
  // s = (before.scale / after.scale) s' + before.scale (after.centre - before.centre)
  const Tensor weights = Weights(window.network, window.theta).flat();
  for (const Dense* layer : first_layers) {
    if (layer->bias) {
      layer->bias->of(moved.theta)
          .add_(layer->weight.of(weights)[0], before.scale * (after.centre - before.centre));
    }
    layer->weight.of(moved.theta)[0].mul_(before.scale / after.scale);
  }
  return moved;
}

TrainedWindow slowed(const TrainedWindow& window, double start, double end, double share) {
  TrainedWindow slow = over_interval(window, start, start + share * (end - start));
  const InputAxis& input = slow.network.axes().front();
  slow.network = slow.network.with_axis(
      0, {.centre = start + (input.centre - start) / share, .scale = input.scale * share});
  slow.end = end;
  return slow;
}

TrainedWindow with_scales(const TrainedWindow& window, const OutputScales& scales) {
  TrainedWindow scaled = window;
  scaled.scales = scales;
  share_scales(scaled);
  rescale_outputs(scaled, window.output_scales(), scaled.output_scales());
  return scaled;
}

TrainedWindow with_measured_gradients(const TrainedWindow& window, const Problem& problem,
                                      double noise) {
  const Regions& regions = window.structure->regions;
  const int fields = static_cast<int>(problem.fields.size());
  const int64_t space_end = std::ssize(domain_axes(problem));
  TrainedWindow scaled = window;
  int output = fields * window.regions();
  for (const StiffField& stiff : regions.stiff_fields) {
    const Tensor points =
        Locus(regions.map, stiff.region, regions.regions[stiff.region].box, window.axes_of(problem))
            .probes();
    // The size of a wave across the domain whose derivatives are those of an output.
    const auto size_of = [&](int own) {
      double largest = 0;
      for (int a = problem.has_time(); a < space_end && points.size(0) > 0; ++a) {
        const Tensor jets =
            output_jets({window.network, window.theta}, jet_shape({along(a, stiff.order)}), points);
        const double half = (problem.axes[a].max - problem.axes[a].min) / 2;
        largest = std::max(largest,
                           root_mean_square(jets[-1].select(1, own)) * std::pow(half, stiff.order));
      }
      return largest * window.region_scales.sizes.at(own);
    };
    // The field's own copy shows first if it varies far more than the other can.
    const double whole = window.scales.sizes.at(stiff.field);
    const double shown =
        size_of(stiff.region * fields + stiff.field) - std::min(10 * noise, 0.05) * whole;
    scaled.region_scales.sizes[output] =
        std::clamp(std::max(size_of(output), shown), whole / stiff.contrast, whole);
    ++output;
  }
  if (!regions.stiff_fields.empty())
    rescale_outputs(scaled, window.region_scales, scaled.region_scales);
  return scaled;
}

OutputScales measured_scales(const TrainedWindow& window, const Problem& problem) {
  const Tensor points = measuring_points(window, problem);
  if (window.regions() > 1) {
    const Tensor values = untransformed_values(window, problem, points);
    return {.sizes = as_map(values.std(1, /*unbiased=*/false)), .offsets = as_map(values.mean(1))};
  }
  const Tensor outputs = output_jets({window.network, window.theta}, {}, points)[0];  // [n, fields]
  const Tensor sizes = at::tensor(by_field(window.scales.sizes));
  return {.sizes = as_map(outputs.std(0, /*unbiased=*/false) * sizes),
          .offsets = as_map(outputs.mean(0) * sizes + at::tensor(by_field(window.scales.offsets)))};
}

}  // namespace residua
