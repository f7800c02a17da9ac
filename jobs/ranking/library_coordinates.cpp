#include "jobs/ranking/library_coordinates.hpp"

#include <boost/algorithm/string/predicate.hpp>

#include <algorithm>
#include <cmath>
#include <optional>
#include <set>

namespace residua {
namespace {

/// `steps`, `Frames` or `nt`, but not `time`.
bool names_a_count(const std::string& name) {
  return boost::istarts_with(name, "n") || boost::istarts_with(name, "step") ||
         boost::istarts_with(name, "frame");
}

/// netCDF attaches a vector of zeros to a dimension that has no coordinates.
bool is_placeholder(const Hdf5Reader& file, const std::string& dataset) {
  const Value attributes = file.attributes(dataset);
  const Value* name = attributes.find("NAME");
  return name && describe(*name).starts_with("This is a netCDF dimension but not");
}

std::set<std::string> datasets_for(const std::string& axis, const Hdf5Reader& file,
                                   const std::vector<CaseArray>& arrays) {
  std::set<std::string> found;
  for (const std::string group : {"", "coordinates", "coords", "grid", "inputs"}) {
    if (!file.has_group(group)) continue;
    const std::string folder = group.empty() ? "" : group + "/";
    for (const std::string& name : file.members(group)) {
      if (axis_meant_by(name) == axis && file.has_dataset(folder + name))
        found.insert(folder + name);
    }
  }
  for (const CaseArray& array : arrays) {
    if (array.scales().contains(axis)) found.insert(array.scales().at(axis));
  }
  std::erase_if(found, [&](const std::string& dataset) { return is_placeholder(file, dataset); });
  return found;
}

/// Whether a vector numbers the frames or a solver's steps, and so measures nothing. Shapes: [n].
bool is_an_index(const std::string& name, const Tensor& given, const Tensor& declared) {
  const Tensor steps = given.diff();
  if (!given.equal(given.round()) || !(steps == steps[0]).all().item<bool>()) return false;
  const auto step = steps[0].item<double>();
  if (std::abs(step - (declared[1] - declared[0]).item<double>()) < 0.01) return false;
  return step == 1 || names_a_count(name);
}

/// Whether a vector of the right length is text, or `is_an_index`.
bool is_no_measure(const Hdf5Reader& file, const std::string& dataset, const Tensor& declared) {
  try {
    return is_an_index(dataset, file.read(dataset).flatten(), declared);
  } catch (const InputError&) {
    return true;
  }
}

std::string describe_points(const Tensor& points) {
  const auto first = points[0].item<double>();
  return std::format("from {:.7g} to {:.7g}, with a first step of {:.7g}", first,
                     points[-1].item<double>(), points[1].item<double>() - first);
}

/// A hundredth of a step, or what the stored precision explains, but never a quarter of a step.
double allowance(const Tensor& given, const Tensor& declared) {
  const auto step = (declared[1] - declared[0]).abs().item<double>();
  const double precision = given.to(at::kHalf).to(at::kDouble).equal(given) ? 1e-3 : 1e-6;
  return std::min(0.01 * step + precision * given.abs().max().item<double>(), 0.25 * step);
}

/// How a vector, in float64, departs from the declared points, if it does.
std::optional<Fault> disagreement(const Tensor& given, const AxisCoordinates& declared) {
  Tensor offsets = given - declared.values;
  if (declared.any_origin) offsets = offsets - offsets[0];
  const Tensor strays = (offsets.abs() <= allowance(given, declared.values)).logical_not();
  if (!strays.any().item<bool>()) return std::nullopt;
  return Fault{
      .cause = std::format(
          "these coordinates run {}, but the declared {} axis runs {}; they part at entry {}",
          describe_points(given), declared.axis, describe_points(declared.values),
          strays.nonzero()[0].item<int64_t>()),
      .remedy =
          declared.remedy +
          "; the points must be equally spaced, and rising. If these are no coordinates, rename "
          "the dataset"};
}

void require_agreement(const Hdf5Reader& file, const std::string& dataset,
                       const AxisCoordinates& declared) {
  const Tensor given = file.read(dataset).flatten().narrow(0, 0, declared.values.size(0));
  if (const auto fault = disagreement(given, declared)) {
    throw file.error(dataset, fault->cause, fault->remedy);
  }
}

}  // namespace

CoordinateCheck check_coordinates(const Hdf5Reader& file, const std::vector<CaseArray>& arrays,
                                  const std::vector<AxisCoordinates>& declared) {
  CoordinateCheck check;
  std::set<std::string> done;
  for (const AxisCoordinates& first : declared) {
    if (first.values.size(0) < 2 || !done.insert(first.axis).second) continue;
    for (const std::string& dataset : datasets_for(first.axis, file, arrays)) {
      std::vector<int64_t> shape = file.shape(dataset);
      if (file.is_from_matlab(dataset)) std::erase(shape, 1);  // A row is a vector too.
      const auto same_length = std::ranges::find_if(declared, [&](const AxisCoordinates& each) {
        return each.axis == first.axis && each.values.sizes() == shape;
      });
      const AxisCoordinates& axis = same_length == declared.end() ? first : *same_length;
      const int64_t points = axis.values.size(0);
      // PDEBench's times can have one entry too many.
      const bool has_surplus = axis.axis == "time" && shape == std::vector{points + 1};
      const bool fits = shape == std::vector{points} || has_surplus;
      const bool is_at_root = dataset.find('/') == std::string::npos;
      if (is_at_root && (!fits || is_no_measure(file, dataset, axis.values))) {
        check.passed_over.push_back("/" + dataset);
      } else if (fits) {
        require_agreement(file, dataset, axis);
        check.agreeing.push_back("/" + dataset);
      } else {
        throw file.error(dataset,
                         std::format("shape is {}, but the candidates' {} axis needs [{}]",
                                     describe(shape), axis.axis, points),
                         "store one coordinate for each point of that axis, or none");
      }
    }
  }
  return check;
}

void check_times(const ArrayFile& file, const std::vector<AxisCoordinates>& axes, int64_t frames,
                 Duration duration) {
  const auto time = std::ranges::find(axes, "time", &AxisCoordinates::axis);
  for (const std::string& name : file.names()) {
    if (frames < 3 || time == axes.end() || axis_meant_by(Path(name).filename()) != "time")
      continue;
    const StoredArray stored = file.choose(name);
    // The frames may have been saved without the initial one.
    if (stored.shape != std::vector{frames} && stored.shape != std::vector{frames - 1}) continue;
    const Tensor times = stored.read_whole().to(at::kDouble);
    AxisCoordinates declared = *time;
    declared.values = declared.values.slice(0, -times.size(0));
    if (duration == Duration::any || is_an_index(name, times, declared.values)) {
      declared.values = at::linspace(times[0], times[-1], times.size(0), at::kDouble);
    }
    if (const auto fault = disagreement(times, declared)) {
      throw stored.error(fault->cause, fault->remedy);
    }
  }
}

}  // namespace residua
