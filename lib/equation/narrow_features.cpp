#include "equation/narrow_features.hpp"

#include <algorithm>
#include <cmath>
#include <queue>
#include <utility>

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

  void search(const Symbolic& tree) {
    const Expression part({tree}, 1);
    if (!searched_.insert(tree).second || !part.names_coordinates()) return;
    if (sym::is_a<sym::Piecewise>(*tree)) {
      const sym::PiecewiseVec& pieces = sym::down_cast<const sym::Piecewise&>(*tree).get_vec();
      for (const auto& [piece, condition] : pieces) search(piece);
    } else if (is_gentle(tree) || !part.derivatives().empty()) {
      for (const Symbolic& argument : tree->get_args()) search(argument);
    } else {
      functions_.insert(tree);
    }
  }

  sym::set_basic searched_;
  sym::set_basic functions_;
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

/// Adds a feature, joined with those whose boxes it meets.
void join_feature(std::vector<NarrowFeature>& features, NarrowFeature feature) {
  const auto meets = [&](const NarrowFeature& other) { return overlap(other.box, feature.box); };
  for (auto other = std::ranges::find_if(features, meets); other != features.end();
       other = std::ranges::find_if(features, meets)) {
    other->box = hull_of(other->box, feature.box);
    std::ranges::transform(other->lengths, feature.lengths, other->lengths.begin(),
                           std::ranges::min);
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

  std::vector<NarrowFeature> features(std::size_t cell_limit) {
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
      join_feature(found, {around, std::move(lengths), {patch.box}, function_});
    }
    if (filled > 0.3) return {};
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

  double range() const { return seen_.width(); }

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
      if (worst.box[axis].width() <= thinnest_share * domain_[axis].width()) return {};
      auto [first, second] = halves_of(worst.box, axis);
      open.pop();
      open.push(examined(std::move(first)));
      open.push(examined(std::move(second)));
    }
    std::vector<Patch> patches;
    if (open.top().variation > 1e100) return patches;
    for (; !open.empty() && range() > 0; open.pop()) patches.push_back(open.top());
    return patches;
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
};

NarrowFeature piece_in(const CoordinateBox& box, const CoordinateBox& domain) {
  NarrowFeature piece{.box = box, .cells = {box}};
  for (std::size_t a = 0; a < box.size(); ++a) {
    const bool is_thin = box[a].width() < narrow_share * domain[a].width();
    piece.lengths.push_back(is_thin ? box[a].width() : INFINITY);
  }
  return piece;
}

/// Slabs between planes that are close, and small loops of other level sets.
std::vector<NarrowFeature> thin_pieces(const Expression& expression, const Parameters& parameters,
                                       const CoordinateBox& domain) {
  std::vector<NarrowFeature> pieces;
  std::vector<std::vector<double>> planes(domain.size());
  for (const Expression& level : level_sets(expression)) {
    if (const std::vector<int> axes = axes_named(level); axes.size() == 1) {
      std::ranges::copy(crossings_of(level, parameters, domain),
                        std::back_inserter(planes[axes[0]]));
      continue;
    }
    std::vector<NarrowFeature> loops;
    for (const CoordinateBox& cell : cells_around_zeros(level, parameters, domain, 256)) {
      join_feature(loops, {.box = cell});
    }
    for (const NarrowFeature& loop : loops) pieces.push_back(piece_in(loop.box, domain));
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

}  // namespace

std::vector<NarrowFeature> narrow_features(const Expression& expression,
                                           const Parameters& parameters, const CoordinateBox& box) {
  std::vector<NarrowFeature> features = thin_pieces(expression, parameters, box);
  DataFinder finder;
  finder.search(expression);
  for (const Symbolic& function : finder.functions()) {
    const std::size_t cells =
        std::clamp<std::size_t>(most_cells_in_all / finder.functions().size(), 128, most_cells);
    std::ranges::move(SteepnessSearch({{function}, 1}, parameters, box).features(cells),
                      std::back_inserter(features));
  }
  return features;
}

std::vector<NarrowFeature> narrow_features(const Problem& problem) {
  std::vector<NarrowFeature> features;
  for (const Family& family : problem.families) {
    std::vector<CoordinateBox> boxes;
    if (family.role == Role::equation) boxes.push_back(box_of(problem.axes));
    for (const Side& side : family.sides) {
      Bounds& across = boxes.emplace_back(box_of(problem.axes))[side.axis];
      across.lower = across.upper = side.at_max ? across.upper : across.lower;
    }
    for (const CoordinateBox& box : boxes) {
      std::ranges::move(narrow_features(family.residual, problem.parameters, box),
                        std::back_inserter(features));
    }
  }
  return features;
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
