#include "equation/steep_features.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <queue>
#include <utility>

namespace residua {
namespace {

/// A cell is resolved once a function varies in it by less than this share of its range.
constexpr double resolved_share = 1.0 / 8;
/// A function that is unresolved in a cell of this share of an axis has a pole there.
constexpr double thinnest_share = 1e-12;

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

class SteepnessSearch {
 public:
  SteepnessSearch(const Expression& function, const Parameters& parameters, CoordinateBox domain)
      : function_(function),
        domain_(std::move(domain)),
        program_(with_slopes(function, domain_.size()), parameters) {}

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
      const double slope = bounds[a + 1].magnitude();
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
      double length = slope.width() == 0 ? range() / slope.magnitude() : INFINITY;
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
          return step * program_(shell)[a + 1].magnitude() > 1e-6 * range();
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

}  // namespace

std::vector<NarrowFeature> steep_features(const Expression& function, const Parameters& parameters,
                                          const CoordinateBox& domain, std::size_t cell_limit,
                                          std::vector<double>& wave_lengths) {
  return SteepnessSearch(function, parameters, domain).features(cell_limit, wave_lengths);
}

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

}  // namespace residua
