#include "equation/jump_conditions.hpp"

#include <algorithm>
#include <format>
#include <optional>
#include <set>

#include "core/error.hpp"
#include "core/random.hpp"
#include "equation/axes.hpp"
#include "equation/interfaces.hpp"
#include "equation/lost_jumps.hpp"
#include "equation/printer.hpp"
#include "equation/probe.hpp"
#include "equation/trained_form.hpp"

namespace residua {
namespace {

bool is_nothing(const Expression& expression) { return are_same(expression, 0); }

Expression renumbered(const Expression& expression, const Problem& problem, const Regions& regions,
                      int region) {
  const int fields = static_cast<int>(problem.fields.size());
  std::map<Derivative, Expression> copies;
  for (const Derivative& d : expression.derivatives()) {
    int copy = region * fields + d.field;
    for (int k = 0; k < std::ssize(regions.stiff_fields); ++k) {
      const StiffField& stiff = regions.stiff_fields[k];
      if (stiff.region == region && stiff.field == d.field &&
          order_in_space(d, problem) >= stiff.order) {
        copy = regions.map.count() * fields + k;
      }
    }
    copies[d] = Expression::of({copy, d.orders});
  }
  return expression.substituted(copies);
}

/// The equations that tie the two copies of a region's stiff fields together.
std::vector<Family> ties_in(int region, const Problem& problem, const Regions& regions) {
  const int fields = static_cast<int>(problem.fields.size());
  std::vector<Family> ties;
  for (int k = 0; k < std::ssize(regions.stiff_fields); ++k) {
    const StiffField& stiff = regions.stiff_fields[k];
    if (stiff.region != region) continue;
    for (int a = problem.has_time(); a < std::ssize(domain_axes(problem)); ++a) {
      MultiIndex orders{};
      orders[a] = stiff.order;
      ties.push_back({.name = problem.fields[stiff.field] + "_gradient",
                      .residual = Expression::of({region * fields + stiff.field, orders}) -
                                  Expression::of({regions.map.count() * fields + k, orders})});
    }
  }
  return ties;
}

/// Derives the conditions on one interface.
class JumpWriter {
 public:
  JumpWriter(const Problem& problem, const Regions& regions, const Interface& interface)
      : problem_(problem), regions_(regions), interface_(interface) {
    // The normal has length 1 where the domain is a unit box.
    Expression squares = 0;
    for (int a = 0; a < std::ssize(problem.axes); ++a) {
      normal_.push_back(interface.level.along(a));
      squares = squares + power(normal_[a] * length(a), 2);
    }
    for (Expression& component : normal_) component = component / power(squares, 0.5);
  }

  std::vector<Expression> conditions(const Expression& equation) const {
    const auto on = [&](int region) {
      return on_sides(equation, regions_.branches, regions_.regions[region].signs);
    };
    std::vector<Expression> found;
    std::vector<Jump> jumps = inside({{1, 1, on(interface_.below), on(interface_.above)}});
    for (; !jumps.empty(); jumps = inside(jumps)) found.push_back(sum_of(jumps));
    return found;
  }

 private:
  /// weight (above - below). `reach` is positive where no normal among the weight's factors is 0.
  struct Jump {
    Expression weight;
    Expression reach;
    Expression below;
    Expression above;
  };

  double length(int axis) const { return problem_.axes[axis].max - problem_.axes[axis].min; }

  Expression seen_from(int sign, const Expression& expression) const {
    // A transform may have a kink of its own there.
    Expression own = on_sides(through_transforms(expression, problem_), {interface_.level}, {sign});
    if (sign < 0 && interface_.seam) {
      own = shifted_along(own, *interface_.seam, length(*interface_.seam));
    }
    return renumbered(own, problem_, regions_, sign < 0 ? interface_.below : interface_.above);
  }

  /// The jumps whose derivatives these hold.
  std::vector<Jump> inside(const std::vector<Jump>& jumps) const {
    std::vector<Jump> found;
    for (const Jump& jump : jumps) {
      const auto add = [&](const Divergence& below, const Divergence& above) {
        const Expression& n = normal_[below.axis];
        if (is_nothing(n)) return;
        const Expression mean = (seen_from(-1, below.factor) + seen_from(1, above.factor)) / 2;
        if (is_nothing(mean)) return;
        found.push_back({jump.weight * n * mean, jump.reach * power(n * length(below.axis), 2),
                         below.flux, above.flux});
      };
      const FluxForm below = jump.below.flux_form();
      const FluxForm above = jump.above.flux_form();
      for (std::size_t k = 0; k < below.divergences.size(); ++k) {
        add(below.divergences[k], above.divergences.at(k));
      }
      std::set<Derivative> bare;
      for (const FluxForm* form : {&below, &above}) {
        std::ranges::copy(form->rest.derivatives(), std::inserter(bare, bare.end()));
      }
      for (const Derivative& d : bare) {
        int axis = max_axes - 1;
        while (axis >= 0 && d.orders[axis] == 0) --axis;
        if (axis < 0) continue;
        Derivative lower = d;
        --lower.orders[axis];
        add({below.rest.partial(d), axis, Expression::of(lower)},
            {above.rest.partial(d), axis, Expression::of(lower)});
      }
    }
    return found;
  }

  Expression sum_of(const std::vector<Jump>& jumps) const {
    // A weight that names a field could meet a lone condition by vanishing.
    const bool is_lone = std::ranges::all_of(jumps, [&](const Jump& jump) {
      return are_same(jump.below, jumps[0].below) && are_same(jump.above, jumps[0].above);
    });
    const bool drops_weights = is_lone && std::ranges::any_of(jumps, [](const Jump& jump) {
                                 return !jump.weight.derivatives().empty();
                               });
    Expression sum = 0;
    for (const Jump& jump : jumps) {
      const Expression& weight = drops_weights ? jump.reach : jump.weight;
      sum = sum + weight * seen_from(1, jump.above) - weight * seen_from(-1, jump.below);
    }
    return sum;
  }

  const Problem& problem_;
  const Regions& regions_;
  const Interface& interface_;
  std::vector<Expression> normal_;
};

/// Whether a condition is unmet by fields that are the same on both sides.
bool is_unmet_if_smooth(const Expression& condition, const Problem& problem, const Regions& regions,
                        const Tensor& points) {
  const std::vector<int> originals =
      copied_fields(regions, static_cast<int>(problem.fields.size()));
  const auto with_copies = [&](bool are_alike) {
    const FieldValues fields = [&](const Derivative& d, const Tensor& at) {
      return arbitrary_fields({are_alike ? originals[d.field] : d.field, d.orders}, at);
    };
    return root_mean_square(values_at(condition, problem.parameters, points, fields));
  };
  return with_copies(true) > 1e-9 * with_copies(false);
}

/// Whether a flux jumps where a condition changes its sign, as fields and coordinates vary. Pairs
/// of states on either side are brought together, and a jump is a difference that does not shrink.
bool jumps_with(const Expression& flux, const Expression& condition, const Problem& problem) {
  const Program program({condition, flux}, problem.parameters);
  const int64_t axes = std::ssize(problem.axes);
  const auto values = [&](const Tensor& states) {
    return program(states.narrow(1, 0, axes), states.slice(1, axes).unbind(1));
  };
  const Tensor points = probe_points(problem.axes);
  RandomStream random(0);
  const std::array shape{points.size(0), std::ssize(program.derivatives())};
  const Tensor signs = random.normal(shape).sign();
  Tensor from = at::cat({points, signs * (32 * random.uniform(shape) - 16).exp()}, 1);
  Tensor to = from.roll(1, 0);
  const Tensor starts_negative = values(from)[0] < 0;
  const Tensor is_across = starts_negative != (values(to)[0] < 0);
  std::vector<Tensor> gaps;
  for (int halvings = 1; halvings <= 70; ++halvings) {
    const Tensor middle = (from + to) / 2;
    const Tensor is_before = ((values(middle)[0] < 0) == starts_negative).unsqueeze(1);
    from = at::where(is_before, middle, from);
    to = at::where(is_before, to, middle);
    if (halvings % 35 == 0) gaps.push_back((values(to)[1] - values(from)[1]).abs());
  }
  const Tensor stays = (gaps[1] > gaps[0] / 2) & (gaps[1] > 1e-6 * values(to)[1].abs());
  return 4 * (stays & is_across).sum().item<int64_t>() > is_across.sum().item<int64_t>();
}

/// A derivative that multiplies a delta function, and that this very delta function makes jump, as
/// u in u_t + u*diff(step, t). The conditions take its two sides' mean, which is right only if the
/// terms are those of the product rule, as in k*u_xx + k_x*u_x.
std::optional<Derivative> ambiguous_factor(const Expression& equation, const Problem& problem,
                                           const Regions& regions, const Interface& interface,
                                           const Tensor& points) {
  const auto on = [&](const Expression& part, int region) {
    return values_at(on_sides(part, regions.branches, regions.regions[region].signs),
                     problem.parameters, points, arbitrary_fields);
  };
  const auto jump_of = [&](const Expression& part) {
    return on(part, interface.above) - on(part, interface.below);
  };
  const std::vector<Derivative> named = equation.derivatives();
  const std::vector<Divergence> terms = equation.flux_form().divergences;
  for (const int axis : axes_named(interface.level)) {
    for (const Derivative& highest : named) {
      const auto is_higher = [&](const Derivative& other) {
        return other.field == highest.field && other.orders[axis] > highest.orders[axis];
      };
      if (highest.orders[axis] == 0 || std::ranges::any_of(named, is_higher)) continue;
      Derivative d = highest;
      --d.orders[axis];
      const Expression leading = equation.partial(highest);
      for (const int region : {interface.below, interface.above}) {
        Tensor loads = at::zeros({points.size(0)}, at::kDouble);
        for (const Divergence& term : terms) {
          if (term.axis != axis || is_nothing(term.factor.partial(d))) continue;
          if (!is_nothing(term.flux.partial(d))) continue;
          loads += on(term.factor.partial(d), region) * jump_of(term.flux);
        }
        const double rounding = 1e-9 * root_mean_square(on(leading, region));
        if (std::min(root_mean_square(loads), root_mean_square(loads - jump_of(leading))) >
            rounding)
          return d;
      }
    }
  }
  return std::nullopt;
}

Family observed_in(Family family, const RegionMap& map, int region) {
  const Tensor is_own =
      map.regions_at(moved_inside(map.geometry.get(), family.observed_at)) == region;
  family.observed_at = family.observed_at.index({is_own});
  family.observed = family.observed.index({is_own});
  return family;
}

}  // namespace

std::vector<int> copied_fields(const Regions& regions, int fields) {
  std::vector<int> originals(regions.map.count() * fields);
  for (int copy = 0; copy < std::ssize(originals); ++copy) originals[copy] = copy % fields;
  for (const StiffField& stiff : regions.stiff_fields) originals.push_back(stiff.field);
  return originals;
}

Problem with_copied_fields(const Problem& problem, const Regions& regions) {
  Problem copied{.axes = problem.axes,
                 .geometry = problem.geometry,
                 .parameters = problem.parameters,
                 .learned = problem.learned};
  for (const int field : copied_fields(regions, static_cast<int>(problem.fields.size()))) {
    copied.fields.push_back(problem.fields[field]);
  }
  return copied;
}

Expression in_region(const Expression& expression, const Problem& problem, const Regions& regions,
                     int region) {
  return renumbered(through_transforms(expression, problem), problem, regions, region);
}

std::vector<Expression> jump_conditions(const Expression& equation, const Problem& problem,
                                        const Regions& regions, const Interface& interface) {
  return JumpWriter(problem, regions, interface).conditions(equation);
}

SplitProblem split_by_regions(const Problem& problem, const Regions& regions) {
  if (regions.map.count() == 1) return {problem};
  using Placed = std::pair<Family, std::shared_ptr<const Locus>>;
  std::vector<Placed> placed;
  for (int r = 0; r < regions.map.count(); ++r) {
    const Region& region = regions.regions[r];
    const auto locus = std::make_shared<const Locus>(regions.map, r, region.box, problem.axes);
    if (locus->probes().size(0) == 0) continue;
    for (const Family& tie : ties_in(r, problem, regions)) placed.emplace_back(tie, locus);
    for (Family family : problem.families) {
      if (family.role == Role::equation) {
        family.residual = on_sides(family.residual, regions.branches, region.signs);
      }
      family.residual = in_region(family.residual, problem, regions, r);
      if (family.role == Role::data) {
        family = observed_in(family, regions.map, r);
        if (family.observed.size(0) > 0) placed.emplace_back(family, nullptr);
        continue;
      }
      std::erase_if(family.sides, [&](const Side& side) {
        return locus->probes_of(Place(problem, {side}, family.where)).size(0) == 0;
      });
      if (family.role == Role::equation || !family.sides.empty())
        placed.emplace_back(family, locus);
    }
  }
  for (const Interface& interface : regions.interfaces) {
    const auto locus = std::make_shared<const Locus>(regions.map, interface, problem.axes);
    if (locus->probes().size(0) == 0) continue;
    for (const Family& family : problem.families) {
      if (family.role != Role::equation) continue;
      for (const Expression& jump : jump_conditions(family.residual, problem, regions, interface)) {
        if (jump.derivatives().empty()) continue;
        placed.emplace_back(
            Family{.name = family.name + "_interface", .role = Role::boundary, .residual = jump},
            locus);
      }
    }
  }
  std::ranges::stable_sort(placed, {}, [](const Placed& one) { return one.first.role; });
  SplitProblem split{with_copied_fields(problem, regions)};
  for (Placed& one : placed) {
    split.problem.families.push_back(std::move(one.first));
    split.loci.push_back(std::move(one.second));
  }
  return split;
}

bool has_jumping_flux(const Problem& problem, const Regions& regions, const Interface& interface) {
  const Tensor points = Locus(regions.map, interface, problem.axes).probes();
  const auto is_unmet = [&](const Expression& condition) {
    return is_unmet_if_smooth(condition, problem, regions, points);
  };
  return points.size(0) > 0 && std::ranges::any_of(problem.families, [&](const Family& family) {
           return family.role == Role::equation &&
                  std::ranges::any_of(jump_conditions(family.residual, problem, regions, interface),
                                      is_unmet);
         });
}

void refuse_untrainable_jumps(const Problem& problem, const Regions& regions) {
  refuse_lost_jumps(problem);
  for (const Expression& flux : fluxes_of(problem)) {
    for (const Expression& condition : branch_conditions(flux)) {
      const bool moves = !condition.derivatives().empty() || learned_in(condition, problem.learned);
      if (!moves || !jumps_with(flux, condition, problem)) continue;
      throw InputError({.place = "[equations]",
                        .cause = "inside `diff`, " + written(flux, problem) + " jumps where " +
                                 written(condition, problem) +
                                 " is zero, and training cannot follow that place",
                        .remedy = "write the step smoothly: where(a < b, p, q) is near "
                                  "(p + q)/2 + (q - p)/2*tanh((a - b)/width)"});
    }
  }
  for (const Interface& interface : regions.interfaces) {
    const Tensor points = Locus(regions.map, interface, problem.axes).probes();
    for (const Family& family : problem.families) {
      if (family.role != Role::equation || points.size(0) == 0) continue;
      if (const auto d = ambiguous_factor(family.residual, problem, regions, interface, points)) {
        throw InputError(
            {.place = "`equations." + family.name + "`",
             .cause = std::format("a step inside `diff` makes a point load where {} is zero, which "
                                  "multiplies {}, and that has no one value there",
                                  written(interface.level, problem), written(*d, problem)),
             .remedy = "put the whole flux inside `diff`, as in diff(k*u_x, x), or write the step "
                       "with tanh"});
      }
      for (const Expression& jump : jump_conditions(family.residual, problem, regions, interface)) {
        const auto size_on = [&](const Tensor& at) {
          return root_mean_square(values_at(jump, problem.parameters, at));
        };
        if (!jump.derivatives().empty() ||
            size_on(points) <= 1e-9 * size_on(probe_points(problem.axes))) {
          continue;
        }
        throw InputError({.place = "`equations." + family.name + "`",
                          .cause = "a step inside `diff` makes a point load where " +
                                   written(interface.level, problem) +
                                   " is zero, and no derivative of a field balances it",
                          .remedy = "differentiate the step less often, or write it with tanh"});
      }
    }
  }
}

}  // namespace residua
