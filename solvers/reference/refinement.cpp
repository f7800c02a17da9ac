#include "solvers/reference/refinement.hpp"

#include <algorithm>
#include <cmath>

namespace residua {
namespace {

/// After an estimate this far above the tolerance, the next solve will not be the last.
constexpr double out_of_reach = 100;
/// At a resonance, halving the spacing multiplies the sensitivity by sixteen.
constexpr double resonant_growth = 6;

/// How a level compares with a coarser solution.
struct Comparison {
  std::string pair{};
  double estimate = 0;
  bool is_resonant = false;
};

/// Whether one more level could meet the tolerance, converging at fourth order or as fast as of
/// late.
bool is_within_reach(const std::vector<Comparison>& comparisons, double tolerance) {
  if (comparisons.size() < 2) return true;
  const double estimate = comparisons.back().estimate;
  return estimate <= tolerance * std::max(20.0, comparisons.end()[-2].estimate / estimate);
}

SolveFailure resonance() {
  return undetermined("their matrix tends to a singular one as the mesh is refined");
}

/// Why none of at least one comparison was accepted.
SolveFailure disagreement(const std::vector<Comparison>& comparisons, const Refinable& scheme,
                          double tolerance) {
  if (comparisons.back().is_resonant) return resonance();
  // Rounding can spoil the finest grids.
  const auto best = std::ranges::min_element(comparisons, {}, [](const Comparison& c) {
    return std::isnan(c.estimate) ? INFINITY : c.estimate;
  });
  const std::string& pair = best->pair;
  Stop stop{.solver = "the reference solver",
            .reason = std::format("{} differ by {:.2g}, above the tolerance of {:g}", pair,
                                  best->estimate, tolerance),
            .step = std::ssize(comparisons),
            .residual = NAN,
            .remedy = std::format(
                "raise `reference.{0}tolerance` above that, or raise `reference.{0}{1}`",
                scheme.prefix, scheme.unit)};
  if (!std::isfinite(best->estimate)) {
    stop.reason = pair + " do not both give finite fields and scores";
    stop.remedy = "check that [score] is defined on the whole grid";
  } else if (best + 1 != comparisons.end()) {
    stop.reason += "; finer grids do worse, from rounding or since the problem is ill-posed";
    stop.remedy = std::format("check the conditions, or raise `reference.{}tolerance` above that",
                              scheme.prefix);
  } else if (best != comparisons.begin()) {
    if (const double order = std::log2(best[-1].estimate / best->estimate);
        order < scheme.order - 1 && scheme.order > 0) {
      stop.reason += std::format(
          "; the order of convergence is {:.1f}, not {}, as with a jump, a thin layer, a singular "
          "corner or an initial state that disagrees with the sides",
          order, scheme.order);
    }
  }
  return SolveFailure(stop);
}

/// The failure of a refinement whose time is up.
class OutOfTime : public SolveFailure {
 public:
  OutOfTime(const LevelRequest& request, const std::vector<Comparison>& comparisons, double seconds)
      : SolveFailure(
            {.solver = request.control.label.solver,
             .reason = std::format("{} would take it over its limit of {:.0f} s{}",
                                   request.control.label.resolution, seconds,
                                   comparisons.empty()
                                       ? ""
                                       : std::format(", and the last two grids differ by {:.2g}",
                                                     comparisons.back().estimate)),
             .step = request.control.refinement,
             .residual = NAN,
             .remedy =
                 "`residua reference` has no such limit, and keeps its solution for training"}) {}
};

}  // namespace

ConvergedSolution refine(const Refinable& scheme, const ReferenceSettings& settings,
                         const Progress& progress) {
  std::optional<SolvedLevel> coarse;
  std::vector<Comparison> comparisons;
  double shown = 0;
  int level = 0;
  const Stopwatch clock;
  double last_took = 0;
  bool has_failed = false;
  for (int64_t multiple = settings.size; multiple <= scheme.first_divisor * settings.finest();
       multiple *= 2) {
    const int64_t size = multiple / scheme.first_divisor;  // Rounds down, below an odd first size.
    const bool is_last = size == settings.finest();
    if (is_last && scheme.is_dear && !is_within_reach(comparisons, settings.tolerance)) break;
    const LevelRequest request{
        .size = size,
        .control = {.tolerance = scheme.step_share * settings.tolerance,
                    .max_steps = settings.max_steps,
                    .refinement = level++,
                    .label = {.resolution = scheme.name ? scheme.name(size)
                                                        : std::format("{} {}", size, scheme.unit),
                              .key = std::format("reference.{}{}", scheme.prefix, scheme.unit)}},
        .may_be_last = !scheme.is_cheaper_early || is_last || comparisons.empty() ||
                       comparisons.back().estimate <= out_of_reach * settings.tolerance};
    // Most problems end with the first pair, of which the finer takes the longer.
    const double share = (1 - shown) * (size < settings.size ? 0.2 : 0.6);
    const auto require_time = [&](double ahead) {
      if (clock.seconds() + ahead > settings.seconds)
        throw OutOfTime(request, comparisons, settings.seconds);
    };
    // A factorisation cannot be stopped once begun.
    require_time((scheme.is_dear ? 5 : 2) * last_took);
    const Stopwatch level_clock;
    std::optional<SolvedLevel> fine;
    try {
      fine = scheme.solve(request, [&](double done, std::string_view remark) {
        require_time(0);
        const std::string& name = request.control.label.resolution;
        progress(shown + share * done, remark.empty() ? name : name + ", " + std::string(remark));
      });
    } catch (const OutOfTime&) {
      throw;
    } catch (const SolveFailure& failure) {
      // Too coarse a grid can fail where a finer one does not, but none takes fewer steps.
      if (failure.stop().step >= settings.max_steps) throw;
      if (scheme.is_hopeless && scheme.is_hopeless(failure, size)) throw;
      if (!comparisons.empty() && !dynamic_cast<const BlowUp*>(&failure)) break;
      if (is_last) throw;
      has_failed = true;
    }
    shown += share;
    last_took = level_clock.seconds();
    if (fine && fine->coarser) coarse = {.solution = *fine->coarser};
    if (fine && coarse) {
      const double estimate =
          scheme.error_per_gap * relative_distance(fine->compared.value_or(fine->solution),
                                                   coarse->compared.value_or(coarse->solution));
      const bool is_resonant = fine->sensitivity > resonant_growth * coarse->sensitivity;
      if (estimate <= settings.tolerance && is_resonant) throw resonance();
      if (estimate <= settings.tolerance && request.may_be_last) return {fine->solution, estimate};
      if (fine->pair.empty()) fine->pair = std::format("{} and {} {}", size / 2, size, scheme.unit);
      comparisons.push_back({fine->pair, estimate, is_resonant});
    }
    coarse = std::move(fine);
  }
  if (!comparisons.empty()) throw disagreement(comparisons, scheme, settings.tolerance);
  Stop stop{.solver = "the reference solver",
            .reason = "no two grids in a row resolve the data and have a solution",
            .step = level,
            .residual = NAN,
            .remedy = std::format("raise `reference.{}{}`", scheme.prefix, scheme.unit)};
  if (!has_failed) {
    stop.reason = std::format(
        "no two grids of up to {} {} resolve the data: a source, coefficient or condition is too "
        "narrow",
        settings.finest(), scheme.unit);
    stop.remedy += ", or widen it; write a sharp step with `where`";
  }
  throw SolveFailure(stop);
}

SolveFailure undetermined(const std::string& evidence, const SolveLabel& label) {
  return SolveFailure(
      {.solver = label.solver,
       .reason = "the equations and conditions do not determine one solution: " + evidence,
       .residual = NAN,
       .remedy = "look for a free constant, as when every side gives only a derivative, or for a "
                 "resonance"});
}

}  // namespace residua
