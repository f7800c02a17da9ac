#include "pinn/structure.hpp"

#include <boost/algorithm/string.hpp>

#include <algorithm>
#include <format>
#include <mutex>
#include <optional>
#include <span>

#include "core/error.hpp"
#include "equation/axes.hpp"
#include "equation/coordinate_function.hpp"
#include "equation/corners.hpp"
#include "equation/interfaces.hpp"
#include "equation/jump_conditions.hpp"
#include "equation/parser.hpp"
#include "equation/printer.hpp"
#include "equation/singularities.hpp"
#include "equation/unresolved_data.hpp"

namespace residua {
namespace {

/// Further layers get points, but no inputs.
constexpr std::size_t most_extra_inputs = 36;
/// A side's points are dense enough to see a feature of this share of an axis unaided.
constexpr double thinnest_on_sides = 0.01;
/// An optimizer's points miss a feature of the equations that is thinner than this share of an
/// axis.
constexpr double thinnest_for_optimizers = 1.0 / 300;

/// The jets of some functions of the coordinates, compiled once for each shape.
class InputJets {
 public:
  explicit InputJets(std::vector<Expression> functions) : functions_(std::move(functions)) {}

  Tensor operator()(const JetShape& shape, const Tensor& points) {
    return at::stack(program_for(shape)(points, {}))
        .view({shape.channels, std::ssize(functions_), -1})
        .transpose(1, 2);
  }

 private:
  /// By channel, the derivatives that it sums, with their weights.
  using Channels = std::vector<std::vector<std::pair<MultiIndex, double>>>;

  static Channels channels_of(const JetShape& shape) {
    Channels channels(shape.channels);
    channels[0] = {{MultiIndex{}, 1}};
    for (const JetShape::Chain& chain : std::span(shape.chains).first(shape.chain_count)) {
      for (int k = 0; k < chain.order; ++k)
        channels[chain.first + k] = {{along(chain.axis, k + 1), 1}};
      if (chain.next_weight == 0) continue;
      channels[shape.collapsed].emplace_back(along(chain.axis, chain.order + 1), chain.next_weight);
    }
    for (const JetShape::Mixed& mixed : std::span(shape.mixed).first(shape.mixed_count)) {
      const int channel = mixed.channels[mixed.all()];
      channels[channel] = {{derivative_in(shape, channel), 1}};
    }
    return channels;
  }

  const Program& program_for(const JetShape& shape) {
    const std::lock_guard lock(mutex_);
    const Channels channels = channels_of(shape);
    if (const auto found = programs_.find(channels); found != programs_.end()) return found->second;
    std::vector<Expression> outputs;
    for (const auto& terms : channels) {
      for (const Expression& function : functions_) {
        Expression& sum = outputs.emplace_back(0);
        for (const auto& [orders, weight] : terms) sum = sum + weight * function.along(orders);
      }
    }
    return programs_.try_emplace(channels, outputs, Parameters{}).first->second;
  }

  std::vector<Expression> functions_;
  std::mutex mutex_;
  std::map<Channels, Program> programs_;
};

ExtraInputs extra_inputs(const std::vector<Expression>& functions) {
  return {std::ssize(functions),
          [jets = std::make_shared<InputJets>(functions)](
              const JetShape& shape, const Tensor& points) { return (*jets)(shape, points); }};
}

/// As the characters of their texts, one to a line.
void put_expressions(State& state, const std::string& name,
                     const std::vector<Expression>& expressions, const Problem& problem) {
  if (expressions.empty()) return;
  std::vector<std::string> lines;
  lines.reserve(expressions.size());
  for (const Expression& expression : expressions) {
    lines.push_back(written_in_full(expression, problem));
  }
  const std::string text = join(lines, "\n");
  state.put(name, at::tensor(std::vector<int64_t>(text.begin(), text.end())));
}

/// An axis, or a function that the problem names, such as a table, or a derivative of that.
Expression stored_name(const std::string& name, const Problem& problem) {
  const std::vector<std::string> axes = names_of(problem.axes);
  const auto index_of = [&](const std::string& axis) {
    return static_cast<int>(std::ranges::find(axes, axis) - axes.begin());
  };
  if (index_of(name) < std::ssize(axes)) return Expression::coordinate(index_of(name));
  for (const Family& family : problem.families) {
    for (const auto& function : functions_named(family.residual)) {
      if (function->name() == name) return Expression::of(function);
    }
  }
  const std::size_t cut = name.rfind('_');
  if (cut == std::string::npos) throw std::runtime_error("a network's input names `" + name + "`");
  Expression derived = stored_name(name.substr(0, cut), problem);
  for (const char axis : name.substr(cut + 1)) derived = derived.along(index_of({axis}));
  return derived;
}

std::vector<Expression> expressions_in(const State& state, const std::string& name,
                                       const Problem& problem) {
  if (!state.entries().contains(name)) return {};
  const std::vector<double> codes = read_back(state.at(name));
  std::vector<std::string> lines;
  boost::split(lines, std::string(codes.begin(), codes.end()), boost::is_any_of("\n"));
  const std::vector<std::string> axes = names_of(problem.axes);
  std::vector<Expression> expressions;
  expressions.reserve(lines.size());
  for (const std::string& line : lines) {
    expressions.push_back(parse_expression(
        line, axes, [&](const std::string& word) { return stored_name(word, problem); }));
  }
  return expressions;
}

bool is_on_a_side(const NarrowFeature& feature) {
  return std::ranges::any_of(feature.box, [](const Bounds& x) { return x.width() == 0; });
}

/// The first along which a feature's length is less than this share.
std::optional<std::size_t> thin_axis(const NarrowFeature& feature, const Problem& problem,
                                     double share) {
  for (std::size_t a = 0; a < problem.axes.size(); ++a) {
    if (feature.lengths[a] < share * (problem.axes[a].max - problem.axes[a].min)) return a;
  }
  return std::nullopt;
}

bool is_in_time_alone(const Expression& function) { return axes_named(function) == std::vector{0}; }

/// The sheets within which a flux's coefficients change steeply.
std::vector<Expression> steep_levels(const Problem& problem) {
  std::vector<NarrowFeature> features;
  for (const Expression& flux : fluxes_of(problem)) {
    std::ranges::move(narrow_features(flux, problem.parameters, box_of(problem.axes)),
                      std::back_inserter(features));
  }
  std::erase_if(features, [&](const NarrowFeature& feature) {
    return feature.function.is_constant() ||
           varies_with_logarithms_alone(feature.function, problem);
  });
  std::vector<Expression> levels;
  for (const ThinLayer& layer : thin_layers(features, problem)) {
    if (layer.size() == 1 && !(problem.has_time() && is_in_time_alone(layer[0])))
      levels.push_back(layer[0]);
  }
  return levels;
}

std::vector<double> breaks_of(const Problem& problem, const std::vector<NarrowFeature>& features,
                              const Regions& regions) {
  const CoordinateBox box = box_of(problem.axes);
  std::vector<double> times;
  for (const Family& family : problem.families) {
    std::vector<Expression> levels = level_sets(family.residual);
    if (family.where) std::ranges::copy(level_sets(*family.where), std::back_inserter(levels));
    for (const Expression& level : levels) {
      if (family.role == Role::initial || !is_in_time_alone(level)) continue;
      std::ranges::copy(crossings_of(level, problem.parameters, box), std::back_inserter(times));
    }
  }
  for (const NarrowInterval& pulse : narrow_intervals(features, 0)) {
    times.insert(times.end(), {pulse.extent.lower, pulse.extent.upper});
  }
  const auto are_near = [&](double a, double b) { return std::abs(a - b) < 1e-9 * box[0].width(); };
  // A window must hold both sides of an impulse, which is an interface.
  std::erase_if(times, [&](double t) {
    return are_near(t, box[0].lower) || are_near(t, box[0].upper) ||
           std::ranges::any_of(regions.interfaces, [&](const Interface& interface) {
             return interface.box[0].width() == 0 && are_near(t, interface.box[0].lower);
           });
  });
  std::ranges::sort(times);
  times.erase(std::ranges::unique(times, are_near).begin(), times.end());
  return times;
}

}  // namespace

std::shared_ptr<const Structure> no_structure() {
  static const auto none = std::make_shared<const Structure>();
  return none;
}

std::shared_ptr<const Structure> structure_of(const Problem& problem, bool is_marched) {
  const auto found = std::make_shared<Structure>();
  found->regions = find_regions(problem, is_marched, steep_levels(problem));
  refuse_untrainable_jumps(problem, found->regions);

  found->can_form_shocks = can_form_shocks(problem);
  if (found->can_form_shocks && starts_with_a_jump(problem)) {
    found->first_viscosity =
        viscosity_for(problem, initial_fields(problem), probe_points(problem, {Side{}}));
  }

  std::vector<NarrowFeature> features =
      narrow_features(with_viscosity(problem, found->first_viscosity));
  std::erase_if(features, [&](const NarrowFeature& feature) {
    return (is_on_a_side(feature) && !thin_axis(feature, problem, thinnest_on_sides)) ||
           varies_with_logarithms_alone(feature.function, problem);
  });
  refuse_unresolved_data(problem, features);
  if (is_marched) found->breaks = breaks_of(problem, features, found->regions);
  std::vector<Expression> inputs;
  std::vector<ThinLayer> layers = thin_layers(features, problem);
  std::ranges::move(corner_layers(problem, found->regions), std::back_inserter(layers));
  for (ThinLayer& layer : layers) {
    if (is_marched && std::ranges::any_of(layer, is_in_time_alone)) {
      found->pulses.push_back(layer);
      std::erase_if(layer, is_in_time_alone);
    }
    const auto is_it = [&](const ThinLayer& other) {
      return std::ranges::equal(layer, other, are_same);
    };
    if (layer.empty() || std::ranges::any_of(found->layers, is_it)) continue;
    found->layers.push_back(layer);
    if (inputs.size() < most_extra_inputs) {
      std::ranges::copy(layer_inputs(layer, problem), std::back_inserter(inputs));
    }
  }

  BoundaryFeatures of_boundary = boundary_features(problem);
  std::ranges::move(of_boundary.inputs, std::back_inserter(inputs));
  std::ranges::move(of_boundary.layers, std::back_inserter(found->layers));

  const RegionMap& map = found->regions.map;
  put_expressions(found->description, "inputs", inputs, problem);
  put_expressions(found->description, "levels", map.levels(), problem);
  if (map.count() > 1) {
    found->description.put("signs", map.signs());
    found->description.put("owners", map.owners());
  }
  std::vector<int64_t> stiff;
  for (const StiffField& one : found->regions.stiff_fields) {
    stiff.insert(stiff.end(), {one.region, one.field, one.order});
  }
  if (!stiff.empty()) found->description.put("stiff_fields", at::tensor(stiff).view({-1, 3}));
  // From their texts, so that a stored run computes the same bits.
  const auto restored = restored_structure(problem, found->description);
  found->inputs = restored->inputs;
  found->input_functions = restored->input_functions;
  return found;
}

std::shared_ptr<const Structure> with_inputs_of(const Structure& other, Structure structure) {
  State description;
  for (const auto& [name, entry] : structure.description.entries()) {
    if (name != "inputs") description.put(name, entry);
  }
  if (other.inputs.count > 0) description.put("inputs", other.description.at("inputs"));
  structure.description = std::move(description);
  structure.inputs = other.inputs;
  structure.input_functions = other.input_functions;
  return std::make_shared<const Structure>(std::move(structure));
}

std::shared_ptr<const Structure> restored_structure(const Problem& problem,
                                                    const State& description) {
  const std::vector<Expression> functions = expressions_in(description, "inputs", problem);
  Structure stored{
      .inputs = extra_inputs(functions), .input_functions = functions, .description = description};
  if (description.entries().contains("levels")) {
    stored.regions.map = RegionMap(expressions_in(description, "levels", problem),
                                   description.at("signs"), description.at("owners"));
  }
  if (description.entries().contains("stiff_fields")) {
    for (const Tensor& row : description.at("stiff_fields").unbind()) {
      stored.regions.stiff_fields.push_back(
          {row[0].item<int>(), row[1].item<int>(), row[2].item<int>()});
    }
  }
  return std::make_shared<const Structure>(std::move(stored));
}

void require_plain_structure(const Problem& problem) {
  const auto refuse = [](const std::string& place, const std::string& cause) {
    return InputError({.place = place,
                       .cause = cause + ", so an optimizer would solve another problem",
                       .remedy = "name no optimizer and no method, and no [model] of over 3,000 "
                                 "weights: the default solver handles this"});
  };
  const Regions regions = find_regions(problem, /*skips_times=*/problem.has_time());
  refuse_untrainable_jumps(problem, regions);
  if (std::ranges::any_of(regions.interfaces, [&](const Interface& interface) {
        return has_jumping_flux(problem, regions, interface);
      })) {
    throw refuse("[equations]", "something jumps inside `diff`, where no point of a batch sees it");
  }
  if (can_form_shocks(problem) && starts_with_a_jump(problem)) {
    throw refuse("[initial]", "the state jumps, and residuals do not tell how its shocks move");
  }
  for (const Family& family : problem.families) {
    if (family.role != Role::equation) continue;
    const CoordinateBox box = box_of(problem.axes);
    for (const NarrowFeature& feature : narrow_features(family.residual, problem.parameters, box)) {
      const std::optional<std::size_t> a = thin_axis(feature, problem, thinnest_for_optimizers);
      if (!a || varies_with_logarithms_alone(feature.function, problem)) continue;
      throw refuse("`equations." + family.name + "`",
                   std::format("it changes within {:.2g} near {} = {:.4g}, where few points of a "
                               "batch fall",
                               feature.lengths[*a], problem.axes[*a].name,
                               feature.cells.front()[*a].middle()));
    }
  }
}

}  // namespace residua
