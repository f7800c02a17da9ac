#include "solvers/discretization/volumes/compiled_law.hpp"

#include <algorithm>

#include "equation/interfaces.hpp"
#include "equation/probe.hpp"
#include "equation/program.hpp"
#include "solvers/discretization/system.hpp"
#include "solvers/discretization/volumes/conservation_law.hpp"

namespace residua {
namespace {

/// Inputs that are no derivatives stand in expressions as the fields from this one on.
constexpr int first_extra_field = 1 << 10;

/// The source P'(h) B_a of one equation.
struct BedTerm {
  std::size_t equation = 0;
  Expression weight{};  ///< P'(h).
  Expression slope{};   ///< B_a.
};

class LawCompiler {
 public:
  LawCompiler(const Problem& problem, const ConservationLaw& law, CompiledLaw& compiled)
      : problem_(problem), law_(law), compiled_(compiled), values_(fields_from(0)) {}

  void compile() {
    compiled_.depth = find_depth();
    std::vector<Expression> sources = law_.sources;
    std::vector<Expression> changes = sources;  // -U_t
    std::vector<Derivative> with_slopes = values_;
    std::vector<Derivative> with_depths = values_;
    for (int a = 0; a < std::ssize(law_.fluxes); ++a) {
      add_axis(a);
      for (int f = 0; f < compiled_.fields; ++f) {
        changes[f] = changes[f] + law_.fluxes[a][f].along(a + 1);
        with_slopes.push_back({f});
        with_slopes.back().orders.at(a + 1) = 1;
      }
      with_depths.push_back({first_extra_field + a});
      const std::optional<BedTerm> bed = find_bed(a);
      if (!bed) continue;
      add_bed(a, bed->slope);
      const Expression discrete = Expression::coordinate(std::ssize(problem_.axes) + a);
      const Expression mean_weight =
          bed->weight.substituted({{{compiled_.depth}, Expression::of(with_depths.back())}});
      Expression& source = sources[bed->equation];
      source = source - bed->weight * bed->slope + mean_weight * discrete;
      changes[bed->equation] = changes[bed->equation] + bed->weight * (discrete - bed->slope);
    }

    std::vector<Expression> excess = law_.conserved;
    std::vector<Derivative> with_conserved = values_;
    for (int f = 0; const Derivative& u : fields_from(first_extra_field)) {
      with_conserved.push_back(u);
      excess[f] = excess[f] - Expression::of(u);
      changes[f] = 0 - changes[f] - law_.conserved[f].along(0);  // The kernel takes w_t for zero.
      ++f;
    }
    compiled_.initial = kernel_of(law_.initial, {});
    compiled_.conserved = kernel_of(law_.conserved, values_);
    compiled_.newton_step = kernel_of(law_.solve_for_fields(excess), with_conserved);
    compiled_.rate = kernel_of(law_.solve_for_fields(changes), with_slopes);
    if (!std::ranges::all_of(sources, [&](const Expression& s) { return is_zero(s); })) {
      compiled_.sources = kernel_of(sources, with_depths);
    }
  }

 private:
  std::vector<Derivative> fields_from(int first) const {
    std::vector<Derivative> fields(compiled_.fields);
    for (Derivative& field : fields) field.field = first++;
    return fields;
  }

  bool is_zero(const Expression& part) const {
    return part.is_constant() && !part.names_parameters() && constant_value(part, {}) == 0;
  }

  double size_of(const Expression& part) const {
    return root_mean_square(
        values_at(part, problem_.parameters, probe_points(problem_.axes), arbitrary_fields));
  }

  Kernel kernel_of(std::vector<Expression> outputs, const std::vector<Derivative>& inputs) {
    std::vector<Derivative>& columns = compiled_.columns;
    for (Expression& output : outputs) {
      std::map<Derivative, Expression> meanings;
      for (const Derivative& d : output.derivatives()) {
        // A known field is constant in time.
        if (d.field < compiled_.fields || d.field >= first_extra_field || d.orders[0] > 0) continue;
        const auto index = std::ranges::find(columns, d) - columns.begin();
        if (index == std::ssize(columns)) columns.push_back(d);
        meanings[d] = Expression::coordinate(2 * std::ssize(problem_.axes) - 1 + index);
      }
      output = output.substituted(meanings);
    }
    return {outputs, inputs, true};
  }

  void add_axis(int a) {
    std::vector<Expression> parts = law_.conserved;
    parts.insert(parts.end(), law_.fluxes[a].begin(), law_.fluxes[a].end());
    parts.push_back(law_.wave_speed(a));
    CompiledLaw::SpaceAxis axis{kernel_of(parts, values_), problem_.axes[a + 1].periodic};
    for (const int side : {0, 1}) {
      for (int f = 0; f < compiled_.fields; ++f) {
        const std::optional<Expression>& value = law_.given[a][side][f];
        if (!value) continue;
        const bool reflects = compiled_.fields > 1 && value->is_constant() &&
                              constant_value(*value, problem_.parameters) == 0;
        axis.walls.push_back({side, f, kernel_of({*value}, {}), reflects});
      }
    }
    compiled_.axes.push_back(std::move(axis));
  }

  int find_depth() const {
    if (compiled_.fields == 1) return -1;
    for (const Expression& conserved : law_.conserved) {
      const std::vector<Derivative> named = conserved.derivatives();
      if (named.size() != 1 || named[0].field >= compiled_.fields || !is_linear(conserved))
        continue;
      const FieldValues without_it = [&](const Derivative& d, const Tensor& points) {
        return arbitrary_fields(d, points) * (d == named[0] ? 0 : 1);
      };
      const Tensor speeds = values_at(law_.wave_speed(0), problem_.parameters,
                                      probe_points(problem_.axes), without_it);
      // In h and u the depth cancels from the speed, but not from the conserved h u.
      const auto vanishes = [&](const Expression& part) {
        return is_zero(part.substituted({{named[0], 0}}));
      };
      if (!speeds.isfinite().any().item<bool>() || std::ranges::all_of(law_.conserved, vanishes)) {
        return named[0].field;
      }
    }
    return -1;
  }

  std::optional<BedTerm> find_bed(int a) const {
    if (compiled_.depth < 0) return std::nullopt;
    const Derivative h{compiled_.depth};
    std::map<Derivative, Expression> at_rest;
    for (const Derivative& value : values_) {
      if (value != h) at_rest[value] = 0;
    }
    try {
      for (std::size_t e = 0; e < law_.sources.size(); ++e) {
        const Expression pressure = law_.fluxes[a][e].substituted(at_rest);
        const Expression source = law_.sources[e].substituted(at_rest);
        if (pressure.derivatives() != std::vector{h} || pressure.names_coordinates()) continue;
        const Expression slope = source / pressure.partial(h);
        const double size = size_of(slope);
        const bool moves = std::ranges::count(axes_named(slope), 0) > 0;
        if (size > 0 && !moves && size_of(slope.partial(h)) <= 1e-12 * size) {
          return BedTerm{e, pressure.partial(h), slope.substituted({{h, 1}})};
        }
      }
    } catch (const std::domain_error&) {  // NOLINT(bugprone-empty-catch): it cannot be at rest.
    }
    return std::nullopt;
  }

  void add_bed(int a, const Expression& slope) {
    CompiledLaw::SpaceAxis& axis = compiled_.axes[a];
    const std::vector<Derivative> named = slope.derivatives();
    axis.gives_bed_slope =
        named.size() != 1 || total_order(named[0].orders) != 1 || named[0].orders.at(a + 1) != 1 ||
        !slope.partial(named[0]).is_constant() || !is_zero(slope.substituted({{named[0], 0}}));
    axis.bed = kernel_of(
        {axis.gives_bed_slope ? slope : slope.partial(named[0]) * Expression::of({named[0].field})},
        {});
  }

  const Problem& problem_;
  const ConservationLaw& law_;
  CompiledLaw& compiled_;
  std::vector<Derivative> values_;
};

}  // namespace

CompiledLaw::CompiledLaw(const Problem& problem, int known) {
  const ConservationLaw law(problem, known);
  fields = static_cast<int>(law.conserved.size());
  start = problem.axes[0].min;
  has_linear_conserved = std::ranges::all_of(law.conserved, is_linear);
  is_convex = law.is_convex();
  try {
    LawCompiler(problem, law, *this).compile();
  } catch (const std::domain_error&) {
    throw NotCovered("differentiating a flux gives no finite number");
  }
}

}  // namespace residua
