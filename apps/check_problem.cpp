#include <algorithm>
#include <format>

#include "apps/check.hpp"
#include "apps/common_flags.hpp"
#include "apps/progress_display.hpp"
#include "core/device.hpp"
#include "equation/axes.hpp"
#include "equation/conditions.hpp"
#include "equation/domain.hpp"
#include "equation/free_constants.hpp"
#include "equation/printer.hpp"
#include "jobs/training/best_recipe.hpp"
#include "jobs/training/review.hpp"
#include "jobs/training/trainability.hpp"
#include "jobs/training/training_job.hpp"
#include "jobs/training/training_memory.hpp"

namespace residua {
namespace {

/// An expression cut short for the terminal. JSON has the whole of it.
std::string abridged(const std::string& text) {
  constexpr std::size_t longest = 400;
  return text.size() <= longest ? text : text.substr(0, longest) + " ...";
}

/// Adds lines under one heading, if there are any.
void add_lines(Findings& found, std::string heading, const std::vector<std::string>& lines) {
  for (const std::string& line : lines) found.add_line(std::exchange(heading, ""), line);
}

void describe_geometry(const Problem& problem, Findings& found) {
  const Geometry& geometry = *problem.geometry;
  const bool is_plane = geometry.dimension() == 2;
  found.add_line(geometry.is_given_mesh() ? "mesh" : "shape",
                 std::format("{}{} {:.5g}",
                             geometry.is_given_mesh()
                                 ? std::format("{} cells, ", geometry.base_mesh().cells.size(0))
                                 : "",
                             is_plane ? "area" : "volume", geometry.measure()));
  found.json["measure"] = geometry.measure();
  std::vector<std::string> sides;
  for (const Side& side : sides_of(problem)) {
    const std::optional<int> part = part_of(side, geometry);
    if (!part) continue;
    const double measure = geometry.boundary_measure({*part});
    sides.push_back(std::format("{} ({:.5g})", written(side, problem), measure));
    found.json["sides"][written(side, problem)] = measure;
  }
  found.add_line("sides",
                 std::format("{}, with their {}", join(sides), is_plane ? "lengths" : "areas"));
  std::vector<std::string> regions;
  for (std::size_t k = 0; k < geometry.region_names().size(); ++k) {
    if (geometry.base_mesh().region_cells[k].numel() > 0)
      regions.push_back(geometry.region_names()[k]);
  }
  if (!regions.empty()) found.add_line("regions", join(regions));
}

void describe_names(const Problem& problem, Findings& found) {
  std::vector<std::string> axes;
  axes.reserve(problem.axes.size());
  for (const Axis& axis : domain_axes(problem)) {
    axes.push_back(std::format("{} from {:g} to {:g}{}", axis.name, axis.min, axis.max,
                               axis.periodic ? ", periodic" : ""));
  }
  std::vector<std::string> ranges;
  for (const Axis& axis : parameter_axes(problem)) {
    ranges.push_back(std::format("{} from {:g} to {:g}{}", axis.name, axis.min, axis.max,
                                 axis.logarithmic ? ", logarithmically" : ""));
  }
  Parameters known = problem.parameters;
  std::vector<std::string> learned;
  for (const LearnedParameter& parameter : problem.learned) {
    known.erase(parameter.name);
    learned.push_back(std::format("{} from the guess {:g}", parameter.name, parameter.guess));
    if (parameter.min) learned.back() += std::format(", above {:g}", *parameter.min);
    if (parameter.max) learned.back() += std::format(", below {:g}", *parameter.max);
  }
  found.add_line("fields", join(problem.fields));
  found.add_line("domain", join(axes, "; "));
  if (problem.geometry) describe_geometry(problem, found);
  if (!known.empty()) found.add_line("parameters", written(known));
  add_lines(found, "ranges", ranges);
  add_lines(found, "learned", learned);
  found.json["axes"] = Value::array_of(names_of(domain_axes(problem)));
  found.json["ranges"] = Value::array_of(names_of(parameter_axes(problem)));
  found.json["fields"] = Value::array_of(problem.fields);
  found.json["learned"] = Value::array_of(names_of(problem.learned));
}

std::string stated(const Family& family, const Problem& problem) {
  const std::string residual = abridged(written_with_fluxes(family.residual, problem));
  if (family.role == Role::data) {
    return std::format("{} at {} points", residual, family.observed.size(0));
  }
  std::vector<std::string> sides;
  sides.reserve(family.sides.size());
  for (const Side& side : family.sides) sides.push_back(written(side, problem));
  return residual + " = 0" +
         (sides.empty() ? "" : " on " + std::string(family.where ? "part of " : "") + join(sides));
}

void describe_families(const Problem& problem, Findings& found) {
  Value equations = Value::Table{};
  Value observations = Value::Table{};
  for (const auto& [role, heading] :
       {std::pair(Role::equation, "equations"), std::pair(Role::initial, "initial"),
        std::pair(Role::boundary, "boundary"), std::pair(Role::data, "data")}) {
    std::vector<std::string> lines;
    for (const Family& family : problem.families) {
      if (family.role != role) continue;
      lines.push_back(family.name + ": " + stated(family, problem));
      if (family.weight != 1) lines.back() += std::format(", with weight {:g}", family.weight);
      if (role == Role::data) {
        observations[family.name] = family.observed.size(0);
      } else {
        equations[family.name] = written_with_fluxes(family.residual, problem);
      }
    }
    add_lines(found, heading, lines);
  }
  found.json["families"] = Value::array_of(names_of(problem.families));
  found.json["equations"] = equations;
  found.json["observations"] = observations;
}

void describe_transforms(const Problem& problem, Findings& found) {
  Problem in_outputs = problem;
  std::ranges::fill(in_outputs.fields, "net");
  std::vector<std::string> lines;
  lines.reserve(problem.transforms.size());
  for (const auto& [field, transform] : problem.transforms) {
    lines.push_back(problem.fields[field] + " = " + abridged(written(transform, in_outputs)));
  }
  if (const std::vector<Family> imposed = imposed_conditions(problem); !imposed.empty()) {
    std::vector<std::string> given;
    given.reserve(imposed.size());
    for (const Family& condition : imposed) {
      given.push_back(written(condition.residual.derivatives().front(), problem) + " on " +
                      written(condition.sides.front(), problem));
    }
    lines.push_back("which fixes " + join(given));
  }
  add_lines(found, "transform", lines);
}

void describe_exact(const Review& review, Findings& found) {
  if (review.exact.mismatches.empty()) return;
  double worst = 0;
  for (const Mismatch& mismatch : review.exact.mismatches) {
    found.json["exact"][mismatch.name] = mismatch.share;
    worst = std::max(worst, mismatch.share);
  }
  std::string text = "does not satisfy every residual";
  if (review.failure.empty()) {
    text = std::format("satisfies every residual, to {:.0e} of its terms' size", worst);
  }
  if (!review.exact.fitted.empty()) text += ", with " + written(review.exact.fitted);
  found.add_line("exact", text);
}

}  // namespace

Findings check_problem(const CommandLine& line) {
  const double tolerance =
      Settings(line.overrides()).number("tolerance", exact_tolerance, positive);
  Value given = chosen_problem(line);
  if (line.has("tolerance")) given.erase("tolerance");
  const TrainingJob job(with_best_recipe(given));
  if (choose_device("auto").is_cpu()) require_memory_for(job);
  require_trainable(job, line.operand());
  const ReferenceJob& reference = job.reference();
  // These take no solve, and reading them is the only way to check them.
  GridSolution solution;
  if (reference.source() == "file" || reference.source() == "exact") {
    solution = reference.solve(ignore_progress);
  }
  const Review review = review_problem(job.problem(), tolerance);

  Findings found{
      .text = std::format("{}: a problem, at {} scale\n", line.operand(), chosen_scale(line)),
      .json = Value::Table{{"kind", "problem"}},
      .failure = review.failure,
      .warnings = review.warnings};
  describe_names(job.problem(), found);
  describe_families(job.problem(), found);
  describe_transforms(job.problem(), found);
  if (!review.free_constants.empty()) found.add_line("free", review.free_constants);
  describe_exact(review, found);
  std::string source =
      reference.available() ? reference.source() : "none: " + reference.why_unavailable();
  if (source == "file") source += ", " + solution.describe_locations();
  found.add_line("reference", source);
  std::vector<std::string> notes = job.problem().data_notes;
  notes.insert(notes.end(), solution.notes.begin(), solution.notes.end());
  add_lines(found, "files", notes);
  found.json["notes"] = Value::array_of(notes);
  if (const std::string sizes = job.sizes(); !sizes.empty()) found.add_line("sizes", sizes);
  found.add_line("training", job.summary());
  found.add_line("cost", "roughly " + describe_duration(job.cost(0)) + " on one core");
  found.json["reference"] = reference.source();
  found.json["free_constants"] = Value::array_of(fields_with_free_constants(job.problem()));
  found.json["warnings"] = Value::array_of(review.warnings);
  found.json["settings"] = job.settings();
  return found;
}

}  // namespace residua
