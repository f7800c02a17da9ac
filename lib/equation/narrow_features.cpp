#include "equation/narrow_features.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "equation/domain.hpp"
#include "equation/steep_features.hpp"
#include "equation/symbolic.hpp"
#include "equation/thin_pieces.hpp"

namespace residua {
namespace {

/// The cells that one function, and all of an expression's, may be cut into.
constexpr std::size_t most_cells = 6000;
constexpr std::size_t most_cells_in_all = 60000;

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
    const Expression searched({is_huge ? finder.within_branch(function) : function}, 1);
    std::ranges::move(steep_features(searched, parameters, box, cells, detail.wave_lengths),
                      std::back_inserter(detail.features));
  }
  // A wave has an eighth of its period for a length. A phase with a pole has no period.
  for (const Symbolic& phase : finder.phases()) {
    for (int a = 0; a < std::ssize(box); ++a) {
      const BoundsProgram slope({Expression({phase}, 1).along(a)}, parameters);
      const double length = 0.75 / slope(box)[0].magnitude();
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
