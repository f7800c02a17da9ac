#include "equation/narrow_features.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <queue>
#include <utility>

#include "equation/domain.hpp"
#include "equation/interfaces.hpp"
#include "equation/symbolic.hpp"

namespace residua {
namespace {

/// The cells that one function, and all of an expression's, may be cut into.
constexpr std::size_t most_cells = 6000;
constexpr std::size_t most_cells_in_all = 60000;
/// A cell is resolved once a function varies in it by less than this share of its range.
constexpr double resolved_share = 1.0 / 8;
/// A function that is unresolved in a cell of this share of an axis has a pole there.
constexpr double thinnest_share = 1e-12;

/// Finds the functions of the coordinates of which an expression is a polynomial, or waves.
class DataFinder {
 public:
  void search(const Expression& expression) {
    if (!expression.has_divergences()) return search(expression.tree().root);
    const FluxForm form = expression.flux_form();
    search(form.rest);
    for (const Divergence& term : form.divergences) {
      search(term.factor);
      search(term.flux);
    }
  }

  const sym::set_basic& functions() const { return functions_; }
  /// One of those where its branch is in force, and zero elsewhere.
  const Symbolic& within_branch(const Symbolic& function) const { return masked_.at(function); }
  /// The arguments of its sines and cosines.
  const sym::set_basic& phases() const { return phases_; }

 private:
  static bool is_gentle(const Symbolic& tree) {
    if (!sym::is_a<sym::Pow>(*tree)) {
      return sym::is_a<sym::Add>(*tree) || sym::is_a<sym::Mul>(*tree) ||
             sym::is_a<sym::Sin>(*tree) || sym::is_a<sym::Cos>(*tree) ||
             sym::is_a<sym::Symbol>(*tree);
    }
    const Symbolic exponent = tree->get_args()[1];
    return sym::is_a_Number(*exponent) && sym::eval_double(*exponent) > 0 &&
           sym::eval_double(*exponent) <= 8;
  }

  /// With 1 for each field, or zero if that gives no number.
  static Expression without_fields(const Expression& expression) {
    std::map<Derivative, Expression> ones;
    for (const Derivative& derivative : expression.derivatives()) ones[derivative] = 1;
    try {
      return expression.substituted(ones);
    } catch (const std::domain_error&) {
      return 0;
    }
  }

  /// What a function of both fields and coordinates owes to the coordinates. A product of
  /// exponentials is held as one, whose factors in the fields alone could hide the rest.
  static Expression data_in(const Symbolic& tree) {
    if (!sym::is_a<sym::Pow>(*tree) || !sym::eq(*tree->get_args()[0], *sym::E)) {
      return without_fields(Expression({tree}, 1));
    }
    Expression exponent;
    for (const Expression& term : Expression({tree->get_args()[1]}, 1).terms()) {
      if (term.names_coordinates()) exponent = exponent + without_fields(term);
    }
    return {{sym::exp(exponent.tree().root)}, 1};
  }

  void search(const Symbolic& tree) {
    const Expression part({tree}, 1);
    if (!searched_.insert(tree).second || !part.names_coordinates()) return;
    if (sym::is_a<sym::Piecewise>(*tree)) {
      const sym::PiecewiseVec& pieces = sym::down_cast<const sym::Piecewise&>(*tree).get_vec();
      for (const bool holds : {true, false}) {
        branches_.emplace_back(pieces[0].second, holds);
        search(pieces[holds ? 0 : 1].first);
        branches_.pop_back();
      }
    } else if (is_gentle(tree) || !part.derivatives().empty()) {
      for (const Symbolic& argument : tree->get_args()) search(argument);
      if (sym::is_a<sym::Sin>(*tree) || sym::is_a<sym::Cos>(*tree)) {
        phases_.insert(without_fields(Expression({tree->get_args()[0]}, 1)).tree().root);
      } else if (!is_gentle(tree)) {
        search(data_in(tree).tree().root);
      }
    } else {
      functions_.insert(tree);
      Symbolic masked = tree;
      for (const auto& [condition, holds] : branches_) {
        if (!Expression({condition}, 1).derivatives().empty()) continue;
        const Symbolic zero = sym::zero;
        masked = sym::piecewise(
            {{holds ? masked : zero, condition}, {holds ? zero : masked, sym::boolTrue}});
      }
      masked_[tree] = masked;
    }
  }

  sym::set_basic searched_;
  sym::set_basic functions_;
  sym::set_basic phases_;
  sym::map_basic_basic masked_;
  /// The conditions around the tree that is being searched, and whether each holds there.
  std::vector<std::pair<sym::RCP<const sym::Boolean>, bool>> branches_;
};

double magnitude_of(const Bounds& x) { return std::max(std::abs(x.lower), std::abs(x.upper)); }

CoordinateBox centre_of(CoordinateBox box) {
  for (Bounds& x : box) x = {x.middle(), x.middle()};
  return box;
}

bool overlap(const CoordinateBox& a, const CoordinateBox& b) {
  return std::ranges::equal(a, b, [](const Bounds& p, const Bounds& q) {
    return p.lower <= q.upper && q.lower <= p.upper;
  });
}

double share_filled(const CoordinateBox& part, const CoordinateBox& whole) {
  double share = 1;
  for (std::size_t a = 0; a < whole.size(); ++a) {
    if (whole[a].width() > 0) share *= part[a].width() / whole[a].width();
  }
  return share;
}

void shorten(std::vector<double>& lengths, const std::vector<double>& others) {
  std::ranges::transform(lengths, others, lengths.begin(), std::ranges::min);
}

/// Adds a feature, joined with those whose boxes it meets.
void join_feature(std::vector<NarrowFeature>& features, NarrowFeature feature) {
  const auto meets = [&](const NarrowFeature& other) { return overlap(other.box, feature.box); };
  for (auto other = std::ranges::find_if(features, meets); other != features.end();
       other = std::ranges::find_if(features, meets)) {
    other->box = hull_of(other->box, feature.box);
    shorten(other->lengths, feature.lengths);
    std::ranges::move(feature.cells, std::back_inserter(other->cells));
    feature = std::move(*other);
    features.erase(other);
  }
  features.push_back(std::move(feature));
}

/// The search for the features of one smooth function.
class SteepnessSearch {
 public:
  SteepnessSearch(const Expression& function, const Parameters& parameters, CoordinateBox domain)
      : function_(function),
        domain_(std::move(domain)),
        program_(with_slopes(function, domain_.size()), parameters) {}

  /// Shortens `wave_lengths` instead, if they are too many to list.
  std::vector<NarrowFeature> features(std::size_t cell_limit, std::vector<double>& wave_lengths) {
    std::vector<NarrowFeature> found;
    double filled = 0;
    for (const Patch& patch : subdivided(cell_limit)) {
      std::vector<double> lengths = lengths_in(patch);
      if (std::ranges::min(lengths) == INFINITY) continue;
      CoordinateBox around = patch.box;
      for (std::size_t a = 0; a < around.size(); ++a) {
        if (lengths[a] == INFINITY) continue;
        around[a] = {std::max(domain_[a].lower, around[a].lower - lengths[a] / 4),
                     std::min(domain_[a].upper, around[a].upper + lengths[a] / 4)};
      }
      filled += share_filled(patch.box, domain_);
      join_feature(found, {around, std::move(lengths), {patch.box}, function_, range()});
    }
    if (filled > 0.3 || (found.empty() && unresolved_)) {
      for (const NarrowFeature& feature : found) shorten(wave_lengths, feature.lengths);
      if (unresolved_) shorten(wave_lengths, lengths_in(narrowed(*unresolved_)));
      return {};
    }
    if (step_) return {*step_};
    std::vector<NarrowFeature> whole;
    for (NarrowFeature& feature : found) join_feature(whole, with_tails(std::move(feature)));
    return whole;
  }

 private:
  struct Patch {
    CoordinateBox box;
    double variation;  ///< A bound on how much the function varies in it.
    int steepest;      ///< The axis along which it may vary most.
    std::vector<Bounds> at_centre;

    bool operator<(const Patch& other) const { return variation < other.variation; }
  };

  static std::vector<Expression> with_slopes(const Expression& function, std::size_t axes) {
    std::vector<Expression> outputs{function};
    for (std::size_t a = 0; a < axes; ++a) outputs.push_back(function.along(static_cast<int>(a)));
    return outputs;
  }

  double range() const { return std::max(seen_.width(), 0.0); }

  Patch examined(CoordinateBox box) {
    const std::vector<Bounds> bounds = program_(box);
    Patch patch{{}, bounds[0].width(), 0, program_(centre_of(box))};
    const double value = patch.at_centre[0].lower;
    if (patch.at_centre[0].width() == 0) {
      seen_ = {std::min(seen_.lower, value), std::max(seen_.upper, value)};
    }
    std::pair most(0.0, 0.0);
    for (std::size_t a = 0; a < box.size(); ++a) {
      const double slope = magnitude_of(bounds[a + 1]);
      if (slope == 0 || box[a].width() == 0) continue;
      // Among slopes that are unbounded, the longest side goes first.
      const std::pair change(std::min(slope * box[a].width(), 1e200),
                             box[a].width() / domain_[a].width());
      if (change <= most) continue;
      most = change;
      patch.steepest = static_cast<int>(a);
    }
    // What is level on either side of a jump needs no finer cells.
    patch.variation = std::min(patch.variation, box.size() * most.first);
    patch.box = std::move(box);
    return patch;
  }

  /// Halves the cell that may vary most, until all are resolved. None if there is a pole.
  std::vector<Patch> subdivided(std::size_t cell_limit) {
    std::priority_queue<Patch> open;
    open.push(examined(domain_));
    while (open.size() < cell_limit && open.top().variation > resolved_share * range()) {
      const Patch& worst = open.top();
      const int axis = worst.steepest;
      if (worst.box[axis].width() <= thinnest_share * domain_[axis].width()) {
        note_step(worst);
        return {};
      }
      auto [first, second] = halves_of(worst.box, axis);
      open.pop();
      open.push(examined(std::move(first)));
      open.push(examined(std::move(second)));
    }
    std::vector<Patch> patches;
    if (open.top().variation > 1e100 && narrowed(open.top()).variation > 1e100) return patches;
    if (open.top().variation > resolved_share * range()) unresolved_ = open.top();
    // The centres of all cells may lie off a thin sheet, so one is followed until it is on it.
    if (unresolved_ && range() == 0) narrowed(*unresolved_);
    for (; !open.empty() && range() > 0; open.pop()) patches.push_back(open.top());
    return patches;
  }

  /// What stays bounded in so thin a cell is no pole, but a step or a spike too sharp to measure.
  void note_step(const Patch& patch) {
    // Further halvings show the height of a spike.
    Patch within = patch;
    for (int k = 0; k < 12; ++k) within = steeper_half(within);
    const double most = program_(domain_)[0].width();
    const bool is_unseen_spike = most < 1e100 && range() < 1e-9 * most;
    if (most > 4 * range() && !is_unseen_spike) return;
    step_ = {.box = patch.box,
             .lengths = std::vector<double>(domain_.size(), INFINITY),
             .cells = {patch.box},
             .function = function_,
             .range = range()};
    step_->lengths[patch.steepest] = patch.box[patch.steepest].width();
  }

  Patch steeper_half(const Patch& patch) {
    auto [first, second] = halves_of(patch.box, patch.steepest);
    return std::max(examined(std::move(first)), examined(std::move(second)));
  }

  /// Follows the half that may vary more, down to a cell that is resolved.
  Patch narrowed(Patch patch) {
    while (patch.variation > resolved_share * range() &&
           patch.box[patch.steepest].width() > thinnest_share * domain_[patch.steepest].width()) {
      patch = steeper_half(patch);
    }
    return patch;
  }

  std::vector<double> lengths_in(const Patch& patch) const {
    // Bounds overestimate, so they stand in for the slope only where the cells ran out.
    const bool is_resolved = patch.variation <= 4 * resolved_share * range();
    std::vector<double> lengths(domain_.size(), INFINITY);
    for (std::size_t a = 0; a < lengths.size(); ++a) {
      const Bounds& slope = patch.at_centre[a + 1];
      double length = slope.width() == 0 ? range() / magnitude_of(slope) : INFINITY;
      if (!is_resolved && std::cmp_equal(a, patch.steepest)) {
        length = std::min(length, 2 * patch.box[a].width());
      }
      if (length < narrow_share * domain_[a].width()) lengths[a] = length;
    }
    return lengths;
  }

  /// Moves each face outwards for as long as the function still changes across it.
  NarrowFeature with_tails(NarrowFeature feature) const {
    constexpr int most_moves = 24;
    for (int move = 0; move < most_moves; ++move) {
      for (std::size_t a = 0; a < domain_.size(); ++a) {
        if (feature.lengths[a] == INFINITY) continue;
        const double step = feature.lengths[a] / 2;
        const auto changes_over = [&](Bounds slab) {
          CoordinateBox shell = feature.box;
          shell[a] = slab;
          return step * magnitude_of(program_(shell)[a + 1]) > 1e-6 * range();
        };
        Bounds& x = feature.box[a];
        const Bounds wider{std::max(domain_[a].lower, x.lower - step),
                           std::min(domain_[a].upper, x.upper + step)};
        if (changes_over({wider.lower, x.lower})) x.lower = wider.lower;
        if (changes_over({x.upper, wider.upper})) x.upper = wider.upper;
      }
    }
    return feature;
  }

  Expression function_;
  CoordinateBox domain_;
  BoundsProgram program_;  ///< The function, then its slopes.
  Bounds seen_{INFINITY, -INFINITY};
  std::optional<Patch> unresolved_;  ///< The worst cell, if the cells ran out.
  std::optional<NarrowFeature> step_;
};

NarrowFeature piece_in(const CoordinateBox& box, const CoordinateBox& domain) {
  NarrowFeature piece{.box = box, .cells = {box}};
  for (std::size_t a = 0; a < box.size(); ++a) {
    const bool is_thin = box[a].width() < narrow_share * domain[a].width();
    piece.lengths.push_back(is_thin ? box[a].width() : INFINITY);
  }
  return piece;
}

/// A level set's value and its gradient, in units of the domain's sides, and then its second
/// derivatives in the same.
std::vector<Expression> with_two_derivatives(const Expression& level, const CoordinateBox& domain) {
  const auto axes = static_cast<int>(domain.size());
  std::vector<Expression> parts{level};
  for (int k = 0; k <= axes; ++k) {
    for (int a = 0; a < axes; ++a) parts.push_back(domain[a].width() * parts[k].along(a));
  }
  return parts;
}

/// The strip between a level set that is no plane and the zeros that run along it, its own or
/// another's, if that is thin for most of the way. `cells` cover its zeros.
std::optional<NarrowFeature> strip_along(std::size_t own, const std::vector<BoundsProgram>& levels,
                                         const std::vector<CoordinateBox>& cells,
                                         const CoordinateBox& domain) {
  const std::size_t axes = domain.size();
  const auto steepness = [&](const std::vector<Bounds>& at) {
    double squares = 0;
    for (std::size_t a = 1; a <= axes; ++a) squares += std::pow(at[a].middle(), 2);
    return std::sqrt(squares);
  };
  std::vector<double> widths;
  std::vector<double> normal(axes);  // The largest of each component.
  const std::size_t stride = cells.size() / 16 + 1;
  for (std::size_t k = 0; k < cells.size(); k += stride) {
    CoordinateBox point = centre_of(cells[k]);
    std::vector<Bounds> at = levels[own](point);
    for (int iteration = 0; iteration < 30; ++iteration, at = levels[own](point)) {
      for (std::size_t a = 0; a < axes; ++a) {
        const double move = at[0].middle() * at[a + 1].middle() / std::pow(steepness(at), 2);
        point[a].lower = point[a].upper -= std::isfinite(move) ? move * domain[a].width() : 0;
      }
    }
    double bend = 0;
    for (std::size_t a = 0; a < axes; ++a) {
      normal[a] = std::max(normal[a], std::abs(at[a + 1].middle()) / steepness(at));
      for (std::size_t b = 0; b < axes; ++b) {
        bend += at[a + 1].middle() * at[b + 1].middle() * at[1 + axes * (a + 1) + b].middle();
      }
    }
    double width = 2 * std::pow(steepness(at), 3) / std::abs(bend);
    for (const BoundsProgram& other : levels) {
      const std::vector<Bounds> there = other(point);
      const double distance = std::abs(there[0].middle()) / steepness(there);
      if (distance > 1e-10) width = std::min(width, distance);
    }
    widths.push_back(std::isnan(width) ? INFINITY : width);
  }
  std::ranges::sort(widths);
  if (widths.empty() || widths[widths.size() / 2] >= narrow_share) return std::nullopt;
  NarrowFeature strip{.box = cells.front(), .cells = cells};
  for (const CoordinateBox& cell : cells) strip.box = hull_of(strip.box, cell);
  for (std::size_t a = 0; a < axes; ++a) {
    const double share = widths[widths.size() / 2] / normal[a];
    strip.lengths.push_back(share < narrow_share ? share * domain[a].width() : INFINITY);
  }
  return strip;
}

/// Slabs between planes that are close, and small loops and thin strips of other level sets.
std::vector<NarrowFeature> thin_pieces(const Expression& expression, const Parameters& parameters,
                                       const CoordinateBox& domain) {
  std::vector<NarrowFeature> pieces;
  std::vector<std::vector<double>> planes(domain.size());
  const std::vector<Expression> levels = level_sets(expression);
  std::vector<BoundsProgram> programs;
  for (std::size_t k = 0; k < levels.size(); ++k) {
    if (const std::vector<int> axes = axes_named(levels[k]); axes.size() == 1) {
      std::ranges::copy(crossings_of(levels[k], parameters, domain),
                        std::back_inserter(planes[axes[0]]));
      continue;
    }
    while (programs.size() < levels.size()) {
      programs.emplace_back(with_two_derivatives(levels[programs.size()], domain), parameters);
    }
    std::vector<NarrowFeature> loops;
    for (const CoordinateBox& cell : cells_around_zeros(levels[k], parameters, domain, 256)) {
      join_feature(loops, {.box = cell, .cells = {cell}});
    }
    for (const NarrowFeature& loop : loops) {
      pieces.push_back(piece_in(loop.box, domain));
      if (std::ranges::min(pieces.back().lengths) < INFINITY) continue;
      if (auto strip = strip_along(k, programs, loop.cells, domain)) pieces.back() = *strip;
    }
  }
  for (std::size_t a = 0; a < domain.size(); ++a) {
    if (planes[a].empty()) continue;
    planes[a].insert(planes[a].end(), {domain[a].lower, domain[a].upper});
    std::ranges::sort(planes[a]);
    for (std::size_t k = 1; k < planes[a].size(); ++k) {
      CoordinateBox slab = domain;
      slab[a] = {planes[a][k - 1], planes[a][k]};
      pieces.push_back(piece_in(slab, domain));
    }
  }
  // A level set that touches zero, or two that coincide, enclose nothing.
  std::erase_if(pieces, [&](const NarrowFeature& piece) {
    for (std::size_t a = 0; a < domain.size(); ++a) {
      if (piece.lengths[a] < 1e-10 * domain[a].width()) return true;
    }
    return std::ranges::min(piece.lengths) == INFINITY;
  });
  return pieces;
}

void add_detail(const Expression& expression, const Parameters& parameters,
                const CoordinateBox& box, FineDetail& detail) {
  detail.wave_lengths.resize(box.size(), INFINITY);
  std::ranges::move(thin_pieces(expression, parameters, box), std::back_inserter(detail.features));
  DataFinder finder;
  finder.search(expression);
  for (const Symbolic& function : finder.functions()) {
    const std::size_t cells =
        std::clamp<std::size_t>(most_cells_in_all / finder.functions().size(), 128, most_cells);
    // What grows beyond its branch would dwarf what it does within, as a pulse that decays does.
    const bool is_huge =
        BoundsProgram({Expression({function}, 1)}, parameters)(box)[0].width() > 1e6;
    SteepnessSearch search({{is_huge ? finder.within_branch(function) : function}, 1}, parameters,
                           box);
    std::ranges::move(search.features(cells, detail.wave_lengths),
                      std::back_inserter(detail.features));
  }
  // A wave has an eighth of its period for a length. A phase with a pole has no period.
  for (const Symbolic& phase : finder.phases()) {
    for (int a = 0; a < std::ssize(box); ++a) {
      const BoundsProgram slope({Expression({phase}, 1).along(a)}, parameters);
      const double length = 0.75 / magnitude_of(slope(box)[0]);
      if (length < 1e-9 * box[a].width() || length >= narrow_share * box[a].width()) continue;
      detail.wave_lengths[a] = std::min(detail.wave_lengths[a], length);
    }
  }
}

}  // namespace

std::vector<NarrowFeature> narrow_features(const Expression& expression,
                                           const Parameters& parameters, const CoordinateBox& box) {
  FineDetail detail;
  add_detail(expression, parameters, box, detail);
  return detail.features;
}

FineDetail fine_detail(const Problem& problem) {
  FineDetail detail;
  for (const Family& family : problem.families) {
    std::vector<std::optional<Side>> places(family.sides.begin(), family.sides.end());
    if (family.role == Role::equation) places.emplace_back();
    for (const std::optional<Side>& side : places) {
      const CoordinateBox whole = box_of(problem.axes);
      const auto before = std::ssize(detail.features);
      add_detail(family.residual, problem.parameters, side ? face_of(whole, *side) : whole, detail);
      // What happens in a hole, as at a pole of the data, is of no concern.
      const auto is_far = [&](const NarrowFeature& feature) {
        return problem.geometry &&
               std::ranges::none_of(feature.cells, [&](const CoordinateBox& cell) {
                 return is_near_domain(problem, cell, side);
               });
      };
      std::vector<NarrowFeature>& found = detail.features;
      found.erase(std::remove_if(found.begin() + before, found.end(), is_far), found.end());
    }
  }
  return detail;
}

std::vector<NarrowFeature> narrow_features(const Problem& problem) {
  return fine_detail(problem).features;
}

std::vector<NarrowInterval> narrow_intervals(const std::vector<NarrowFeature>& features, int axis) {
  std::vector<NarrowInterval> all;
  for (const NarrowFeature& feature : features) {
    if (feature.lengths[axis] == INFINITY) continue;
    // The function changes about equally in each cell.
    std::vector<double> centres;
    centres.reserve(feature.cells.size());
    for (const CoordinateBox& cell : feature.cells) centres.push_back(cell[axis].middle());
    std::ranges::nth_element(centres, centres.begin() + centres.size() / 2);
    all.push_back({feature.box[axis], feature.lengths[axis], centres[centres.size() / 2]});
  }
  std::ranges::sort(all, {}, [](const NarrowInterval& one) { return one.extent.lower; });
  std::vector<NarrowInterval> apart;
  for (const NarrowInterval& next : all) {
    if (apart.empty() || next.extent.lower > apart.back().extent.upper) apart.push_back(next);
    apart.back().extent.upper = std::max(apart.back().extent.upper, next.extent.upper);
    if (next.length < apart.back().length)
      apart.back() = {apart.back().extent, next.length, next.centre};
  }
  return apart;
}

}  // namespace residua
