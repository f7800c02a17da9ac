#include "equation/thin_layers.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "equation/axes.hpp"
#include "equation/call.hpp"
#include "equation/interfaces.hpp"
#include "equation/probe.hpp"

namespace residua {
namespace {

struct InnerArgument {
  Expression value;
  bool is_base;  ///< Of a power, and not the argument of a function.
};

/// Adds the arguments of the functions and powers in a tree, the outer ones first.
void collect_arguments(const Symbolic& tree, std::vector<InnerArgument>& found) {
  constexpr std::size_t most_arguments = 16;
  sym::vec_basic parts = tree->get_args();
  if (parts.empty() || as_call(*tree) || found.size() >= most_arguments) return;
  const bool is_power = sym::is_a<sym::Pow>(*tree);
  const bool is_base = is_power && !sym::eq(*parts[0], *sym::E);
  if (is_power || parts.size() == 1) {
    found.push_back({Expression({is_base ? parts.front() : parts.back()}, 1), is_base});
  }
  if (sym::is_a<sym::Piecewise>(*tree)) return;
  std::ranges::sort(parts, sym::RCPBasicKeyLess());
  for (const Symbolic& part : parts) collect_arguments(part, found);
}

/// The g of an expression c + the sum of +-g^2, divided by the root of c if that is a base.
ThinLayer squared_parts(const Expression& sum, bool is_base) {
  double constant = 1;
  std::vector<std::pair<Expression, double>> squares;
  for (const auto& [term, coefficient] : linear_terms(sum)) {
    const Symbolic& tree = term.tree().root;
    if (term.is_constant()) {
      if (is_base) constant = coefficient;
    } else if (sym::is_a<sym::Pow>(*tree) &&
               sym::eq(*tree->get_args()[1], *Expression(2).tree().root)) {
      squares.emplace_back(Expression({tree->get_args()[0]}, 1), coefficient);
    } else {
      return {};
    }
  }
  ThinLayer layer;
  layer.reserve(squares.size());
  for (const auto& [base, weight] : squares) {
    layer.push_back(base * std::sqrt(std::abs(weight / constant)));
  }
  return layer;
}

Expression squared_radius(const ThinLayer& layer) {
  Expression sum = 1;
  for (const Expression& g : layer) sum = sum + power(g, 2);
  return sum;
}

Bounds range_of(const Expression& function, const Tensor& points) {
  const Tensor values = values_at(function, {}, points).nan_to_num(0, 0, 0);
  return {values.min().item<double>(), values.max().item<double>()};
}

Tensor centres_of(const std::vector<CoordinateBox>& cells) {
  std::vector<double> centres;
  for (const CoordinateBox& cell : cells) {
    for (const Bounds& x : cell) centres.push_back(x.middle());
  }
  return at::tensor(centres).view({std::ssize(cells), -1});
}

/// Whether a layer lies where a feature is steep. Coordinates in which it is wide are dropped.
bool fits_feature(ThinLayer& layer, const NarrowFeature& feature, const Problem& problem) {
  std::erase_if(layer, [&](const Expression& g) {
    return !level_sets(g).empty() || range_of(g, probe_points(problem.axes)).width() < 20;
  });
  if (layer.empty()) return false;
  // Where the cells ran out, they are far wider than the layer.
  const BoundsProgram radius({squared_radius(layer)}, {});
  const auto is_near = [&](const CoordinateBox& cell) { return radius(cell)[0].lower < 25; };
  return 2 * std::ranges::count_if(feature.cells, is_near) > std::ssize(feature.cells);
}

/// Whether a layer is a sheet in name only: its one coordinate keeps its sign, as a radius does.
bool is_one_sided(const ThinLayer& layer, const NarrowFeature& feature) {
  if (layer.size() > 1) return false;
  const Bounds range = range_of(layer[0], centres_of(feature.cells));
  return range.lower >= 0 || range.upper <= 0;
}

/// What a function is on each side of its first few branches, such as d and -d for abs(d).
std::vector<Expression> smooth_pieces(const Expression& function) {
  constexpr std::size_t most_branches = 4;
  const std::vector<Expression> levels = level_sets(function);
  std::vector<Expression> pieces{function};
  for (std::size_t k = 0; k < std::min(levels.size(), most_branches); ++k) {
    for (const Expression& piece : std::exchange(pieces, {})) {
      for (const int sign : {1, -1}) pieces.push_back(on_sides(piece, {levels[k]}, {sign}));
    }
  }
  return pieces;
}

/// From the form of the feature's function if that shows it, and otherwise along the axes.
ThinLayer layer_of(const NarrowFeature& feature, const Problem& problem) {
  ThinLayer along_axes;
  for (int a = 0; a < std::ssize(problem.axes); ++a) {
    if (!is_confined(feature, a)) continue;
    const double centre = centres_of(feature.cells).select(1, a).median().item<double>();
    along_axes.push_back((Expression::coordinate(a) - centre) / feature.lengths[a]);
  }
  const auto serves = [&](ThinLayer& layer) {
    return fits_feature(layer, feature, problem) &&
           (along_axes.size() < 2 || !is_one_sided(layer, feature));
  };
  const Expression function = with_values(feature.function, problem.parameters);
  // With more branches, as in abs(x) + abs(y), a piece of a spot would pass for a sheet.
  const bool tries_pieces = along_axes.empty() || level_sets(function).size() == 1;
  for (const Expression& piece : tries_pieces ? smooth_pieces(function) : std::vector{function}) {
    std::vector<InnerArgument> arguments;
    collect_arguments(piece.tree().root, arguments);
    for (const auto& [argument, is_base] : arguments) {
      ThinLayer layer = squared_parts(argument, is_base);
      if (serves(layer)) return layer;
      layer = {argument};
      if (!is_base && serves(layer)) return layer;
    }
  }
  return along_axes;
}

bool are_alike(const ThinLayer& a, const ThinLayer& b, const Problem& problem) {
  if (a.size() != b.size()) return false;
  // Points at every scale of distance from the one must be about as far from the other.
  Tensor points = probe_points(problem.axes);
  LayerSampler({a}, problem.axes, {}).gather(points, RandomStream(0));
  const Bounds ratio = range_of(squared_radius(a) / squared_radius(b), points);
  return ratio.lower > 0.1 && ratio.upper < 10;
}

Expression called(const std::string& name, const Expression& argument) {
  return std::ranges::find(named_functions(), name, &NamedFunction::name)->apply({argument});
}

bool is_curved(const Expression& g) {
  return std::ranges::any_of(axes_named(g), [&](int a) { return g.along(a).names_coordinates(); });
}

}  // namespace

bool is_confined(const NarrowFeature& feature, int axis) {
  return feature.lengths[axis] < INFINITY &&
         feature.box[axis].width() < 100 * feature.lengths[axis];
}

std::vector<ThinLayer> thin_layers(const std::vector<NarrowFeature>& features,
                                   const Problem& problem) {
  std::vector<ThinLayer> layers;
  for (const NarrowFeature& feature : features) {
    if (learned_in(feature.function, problem.learned)) continue;
    ThinLayer layer = layer_of(feature, problem);
    if (layer.empty()) continue;
    // What is narrow along a wall is so away from it too.
    double least = INFINITY;
    for (std::size_t a = problem.has_time(); a < domain_axes(problem).size(); ++a) {
      least = std::min(least, feature.lengths[a]);
    }
    for (int a = problem.has_time(); a < std::ssize(problem.axes); ++a) {
      if (feature.box[a].width() > 0 || least == INFINITY) continue;
      layer.push_back((Expression::coordinate(a) - feature.box[a].lower) / least);
    }
    const auto is_it = [&](const ThinLayer& other) { return are_alike(layer, other, problem); };
    if (std::ranges::none_of(layers, is_it)) layers.push_back(std::move(layer));
  }
  return layers;
}

std::vector<Expression> layer_inputs(const ThinLayer& layer, const Problem& problem) {
  const Tensor points = probe_points(problem.axes);
  ThinLayer across = layer;
  for (Expression& g : across) {
    if (!is_curved(g)) continue;
    // A distance has a kink far from the layer, as at the centre of a ring, so it levels off
    // before.
    const Bounds range = range_of(g, points);
    const double most = std::max(4.0, std::min(-range.lower, range.upper) / 4);
    g = most * called("tanh", g / most);
  }
  const Expression squared = squared_radius(across);
  const double most = std::max(4.0, range_of(squared, points).upper);
  std::vector<Expression> inputs{called("log", squared) * (2 / std::log(most)) - 1};
  if (across.size() == 1) inputs.push_back(power(squared / most, 0.5) * 2 - 1);
  if (across.size() > 2) inputs.push_back(power(squared, -0.5));
  for (const Expression& g : across) inputs.push_back(g * power(squared, -0.5));

  for (int a = 0; a < std::ssize(problem.axes); ++a) {
    const Axis& axis = problem.axes[a];
    if (!axis.periodic) continue;
    const Expression angle =
        (Expression::coordinate(a) - axis.min) * (std::numbers::pi / (axis.max - axis.min));
    for (Expression& input : inputs) {
      const double gap =
          gap_between_ends(input, problem, a) + gap_between_ends(input.along(a), problem, a);
      if (gap > 1e-9) input = input * power(called("tanh", 3 * called("sin", angle)), 4);
    }
  }
  return inputs;
}

LayerSampler::LayerSampler(const std::vector<ThinLayer>& layers, const std::vector<Axis>& axes,
                           const std::vector<Side>& sides)
    : axes_(axes) {
  for (const ThinLayer& layer : layers) {
    const Tensor points = probe_points(axes, sides);
    Target target;
    bool is_near = true;
    for (const Expression& g : layer) {
      const Bounds range = range_of(g, points);
      const double gap = 3 + range.width() / 100;
      // The probes can miss a small loop.
      const Bounds reach = sides.empty() ? BoundsProgram({g}, {})(box_of(axes))[0] : range;
      is_near = is_near && reach.lower < gap && reach.upper > -gap;
      if (range.width() < 10) continue;
      target.across.emplace_back(g, axes.size());
      target.volume *= range.width();
      target.scales = std::max(target.scales, std::asinh(std::max(-range.lower, range.upper)));
    }
    if (is_near && !target.across.empty()) targets_.push_back(std::move(target));
  }
}

Tensor LayerSampler::moved_to(const Target& target, const Tensor& points,
                              RandomStream& random) const {
  constexpr int most_sweeps = 6;
  const int64_t count = points.size(0);
  const Tensor shares =
      (at::arange(count, at::kDouble) * std::numbers::phi + random.uniform()).frac();
  const Tensor directions = random.normal({std::ssize(target.across), count});
  const Tensor aims = directions / directions.norm(2, 0) * (shares * target.scales).sinh();
  Tensor lengths = lengths_of(axes_).expand_as(points).clone();
  for (int64_t a = 0; a < std::ssize(axes_); ++a) {
    const Tensor x = points.select(1, a);
    lengths.select(1, a).mul_((x > axes_[a].min) & (x < axes_[a].max));
  }
  Tensor moved = points;
  for (int sweep = 0; sweep < most_sweeps; ++sweep) {
    const Tensor before = moved;
    for (int64_t k = 0; k < aims.size(0); ++k) {
      moved = moved + target.across[k].step_to(moved, aims[k], lengths).nan_to_num(0, 0, 0);
    }
    if (((moved - before).abs() <= 1e-7 * lengths).all().item<bool>()) break;
  }
  return at::where(are_within(moved, axes_).unsqueeze(1), moved, points);
}

Tensor LayerSampler::gather(Tensor& points, RandomStream random) const {
  const int64_t count = std::ssize(targets_);
  Tensor density = at::full({points.size(0)}, is_idle() ? 1 : 0.5, at::kDouble);
  points = points.clone();
  for (int64_t k = 0; k < count; ++k) {
    const Tensor own = points.slice(0, 2 * k + 1, points.size(0), 2 * count);
    if (own.size(0) > 0) own.copy_(moved_to(targets_[k], own, random));
  }
  for (const Target& target : targets_) {
    Tensor squared = at::zeros_like(density);
    for (const LevelFunction& g : target.across) squared += g.values(points).square();
    // Of a sphere of that radius, which is rounded off within the layer.
    const double half = target.across.size() / 2.0;
    const Tensor area = 2 * std::pow(std::numbers::pi, half) / std::tgamma(half) *
                        squared.clamp_min(0.25).pow(half - 0.5);
    density += (0.5 / count * target.volume / target.scales / (area * (1 + squared).sqrt()))
                   .nan_to_num(0, 0, 0);
  }
  return density.reciprocal();
}

}  // namespace residua
