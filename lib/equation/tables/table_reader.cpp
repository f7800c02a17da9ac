#include "equation/tables/table_reader.hpp"

#include <algorithm>
#include <format>
#include <stdexcept>

#include "equation/observations.hpp"
#include "equation/tables/grid_table.hpp"
#include "equation/tables/scattered_data.hpp"
#include "equation/tables/simplex_table.hpp"
#include "io/attachments.hpp"
#include "io/table_file.hpp"

namespace residua {
namespace {

/// A cubic spline forgets its ends within so many nodes.
constexpr int64_t wrapped_nodes = 30;

TableRequest request_of(const Settings& entry, const std::string& name,
                        const std::vector<Axis>& axes) {
  TableRequest request{.name = name};
  if (entry.has("column")) request.column = entry.text("column", "");
  const Value* written = entry.raw("axes");
  request.states_axes = written != nullptr;
  const bool renames = written && written->is<Value::Table>();
  const std::vector<std::string> known = names_of(axes);
  for (const std::string& own : renames   ? entry.table("axes").keys()
                                : written ? entry.texts("axes", {})
                                          : known) {
    const auto axis = std::ranges::find(axes, own, &Axis::name);
    if (axis == axes.end())
      throw entry.error("axes", "`" + own + "` is not an axis", suggest(own, known));
    if (std::ranges::count(names_of(request.axes), own) > 0) {
      throw entry.error("axes", "`" + own + "` is listed twice", "list each axis once");
    }
    request.axes.push_back({own, renames ? entry.table("axes").text(own, own) : own, axis->min,
                            axis->max, axis->periodic});
  }
  if (request.axes.empty())
    throw entry.error("axes", "names no axis", "list any of " + join(known));
  return request;
}

/// A grid is kept as `nodes/AXIS` and `values`, in the order of the problem's axes. Scattered data
/// have their `reach`, and are either such a grid, or `points/AXIS`, `values` and `simplices`.
State contents_of(const GridSolution& data, const std::vector<Axis>& axes, bool is_cubic) {
  std::vector<int64_t> order;
  std::vector<Tensor> coordinates;
  std::vector<std::string> names;
  std::vector<double> ends;
  for (const Axis& axis : axes) {
    const auto own = std::ranges::find(data.coordinates, axis.name, &NamedTensor::name);
    if (own == data.coordinates.end()) continue;
    order.push_back(own - data.coordinates.begin());
    coordinates.push_back(own->values);
    names.push_back(axis.name);
    ends.insert(ends.end(), {axis.min, axis.max});
  }
  State contents;
  const auto put = [&](const std::string& group, const std::vector<Tensor>& by_axis,
                       const Tensor& values) {
    for (std::size_t k = 0; k < names.size(); ++k)
      contents.put(group + names[k], by_axis[k].contiguous());
    contents.put("values", values.contiguous());
  };
  const Tensor& values = data.fields.front().values;
  if (!data.is_scattered) {
    put("nodes/", coordinates, values.permute(order));
    return contents;
  }
  if (names.size() > 3) throw std::domain_error("are on more than three axes");
  const ScatteredData scattered(at::stack(coordinates, 1), values,
                                at::tensor(ends).view({-1, 2}).t());
  contents.put("reach", scattered.reach());
  if (is_cubic) {
    const ScatteredData::Grid grid = scattered.resampled();
    put("nodes/", grid.nodes, grid.values);
  } else {
    const ScatteredData::Triangulation made = scattered.triangulated();
    put("points/", made.points.unbind(1), made.values);
    contents.put("simplices", made.simplices);
  }
  return contents;
}

/// Repeats a grid beyond the ends of a periodic axis, if it spans one period: with equal values at
/// both ends, or without its far end.
void wrap_around(const Axis& axis, int64_t k, Tensor& nodes, Tensor& values) {
  const double period = axis.max - axis.min;
  const double gap = period - (nodes[-1] - nodes[0]).item<double>();
  int64_t count = nodes.numel();
  if (std::abs(gap) <= observation_rounding * period) {
    const Tensor misfit = (values.select(k, 0) - values.select(k, --count)).abs().max();
    if ((misfit > 1e-6 * (values.max() - values.min())).item<bool>()) return;
  } else if (gap < 0 || gap > 1.5 * nodes.diff().max().item<double>()) {
    return;
  }
  const int64_t first =
      -wrapped_nodes -
      count * std::llround(std::ceil((nodes[0].item<double>() - axis.min) / period - 1e-3));
  const int64_t last =
      wrapped_nodes +
      count * std::llround(std::ceil((axis.max - nodes[0].item<double>()) / period - 1e-3));
  const Tensor indices = at::arange(first, last + 1);
  const Tensor within = indices.remainder(count);
  nodes = nodes.take(within) + (indices - within).to(at::kDouble) / count * period;
  values = values.index_select(k, within);
}

/// The box of a grid. Nearest values reach half a cell further, as pixels do.
Tensor reach_of(const std::vector<Tensor>& nodes, bool is_nearest) {
  const auto count = std::ssize(nodes);
  Tensor reach = at::zeros({2 * count, count + 1}, at::kDouble);
  for (int64_t k = 0; k < count; ++k) {
    const Tensor& x = nodes[k];
    const Tensor rounding = observation_rounding * (x[-1] - x[0]);
    const double share = is_nearest ? 0.5 : 0;
    reach[2 * k][k] = -1;
    reach[2 * k][count] = x[0] - share * (x[1] - x[0]) - rounding;
    reach[2 * k + 1][k] = 1;
    reach[2 * k + 1][count] = -(x[-1] + share * (x[-1] - x[-2]) + rounding);
  }
  return reach;
}

std::shared_ptr<const Table> table_of(const State& contents, TableLabel label,
                                      const std::vector<Axis>& axes, int degree) {
  const auto has = [&](const std::string& entry) { return contents.entries().contains(entry); };
  const std::string group = has("simplices") ? "points/" : "nodes/";
  std::vector<Tensor> coordinates;
  std::vector<std::string> spans;
  Tensor values = contents.at("values");
  for (int a = 0; a < std::ssize(axes); ++a) {
    if (!has(group + axes[a].name)) continue;
    Tensor& x = coordinates.emplace_back(contents.at(group + axes[a].name));
    spans.push_back(std::format("{} from {:g} to {:g}", axes[a].name, x.min().item<double>(),
                                x.max().item<double>()));
    if (axes[a].periodic && !has("reach")) wrap_around(axes[a], std::ssize(label.axes), x, values);
    label.axes.push_back(a);
  }
  label.reach = has("reach") ? contents.at("reach") : reach_of(coordinates, degree == 0);
  label.description = std::format("{} values for {}", contents.at("values").numel(), join(spans));
  if (has("reach")) {
    std::vector<std::string> names(label.axes.size());
    std::ranges::transform(label.axes, names.begin(), [&](int a) { return axes[a].name; });
    label.description = "scattered values on " + join(names);
  }
  if (has("simplices")) {
    return simplex_table(std::move(label), at::stack(coordinates, 1), values,
                         contents.at("simplices"));
  }
  return grid_table(std::move(label), Spline(coordinates, values, degree));
}

}  // namespace

std::shared_ptr<const Table> read_table(const Settings& tables, const std::string& name,
                                        const std::vector<Axis>& axes) {
  if (!tables.raw(name)->is<Value::Table>()) {
    throw tables.error(name, "found " + describe(*tables.raw(name)),
                       "write " + name + " = { file = \"values.csv\" }");
  }
  tables.record(name, {});  // It is recorded key by key instead.
  const Settings entry = tables.table(name);
  for (const char* key : {"file", "column", "axes", "interpolation", "sha256", "contents"})
    entry.raw(key);
  entry.refuse_unread();
  const std::string interpolation =
      entry.choice("interpolation", "linear", {"linear", "cubic", "nearest"});
  const int degree = interpolation == "cubic" ? 3 : interpolation == "linear" ? 1 : 0;
  TableRequest request = request_of(entry, name, axes);
  request.fills_cells = degree == 0;

  std::string reading =
      std::format("<{}> <{}> {} {}", name, request.column, request.states_axes, degree);
  for (const TableAxis& axis : request.axes) {
    reading +=
        std::format(" {} <{}> {} {} {}", axis.name, axis.column, axis.min, axis.max, axis.periodic);
  }
  const Attachment contents = attached(entry, "file", reading, [&](const Path& path) {
    const GridSolution data = read_table_file(path, request);
    try {
      if (data.is_scattered && degree == 0) throw std::domain_error("cannot be pixels");
      return contents_of(data, axes, degree == 3);
    } catch (const std::domain_error& failure) {
      throw entry.error(
          "file",
          std::format("the points of {} fill no grid, and {}", path.string(), failure.what()),
          degree == 1
              ? "give a value at every node of a grid, or list fewer `axes`"
              : "give a value at every node of a grid, or write interpolation = \"linear\"");
    }
  });
  const std::string identity =
      std::format("{} {} {}", name, degree, entry.resolved().at("contents").as<std::string>());
  return table_of(*contents, {.name = name, .identity = identity}, axes, degree);
}

}  // namespace residua
