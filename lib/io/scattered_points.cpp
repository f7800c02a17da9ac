#include "io/scattered_points.hpp"

#include <format>
#include <ranges>

#include "core/error.hpp"

namespace residua {
namespace {

/// A mesh lists a node once for each element or region around it, and their values may differ by
/// this share of the field's range.
constexpr double repeat_tolerance = 1e-3;

/// The rows in the order of a grid's points, the last axis varying fastest.
Tensor grid_order(const GridSolution& scattered) {
  Tensor order = at::arange(scattered.shape().front());
  for (const NamedTensor& axis : std::views::reverse(scattered.coordinates)) {
    order = order.take(axis.values.take(order).argsort(/*stable=*/true, 0));
  }
  return order;
}

/// `repeats` are the rows of a sorted solution whose point is that of the next.
void require_one_value(const GridSolution& sorted, const Tensor& repeats, const Path& file) {
  for (const auto& [name, values] : sorted.fields) {
    const Tensor allowed = repeat_tolerance * (values.max() - values.min());
    const Tensor clashes = repeats.masked_select(values.diff().take(repeats).abs() > allowed);
    if (clashes.numel() == 0) continue;
    const auto row = clashes[0].item<int64_t>();
    std::vector<std::string> point;
    point.reserve(sorted.coordinates.size());
    for (const auto& [axis, coordinates] : sorted.coordinates) {
      point.push_back(std::format("{} = {:g}", axis, coordinates[row].item<double>()));
    }
    throw InputError(
        {.file = file,
         .cause = std::format("gives `{}` two values at {}: {:g} and {:g}", name, join(point),
                              values[row].item<double>(), values[row + 1].item<double>()),
         .remedy = "give each point once; if the rows differ in a time or a coordinate that the "
                   "problem lacks, keep one value of it"});
  }
}

}  // namespace

GridSolution regularised(const GridSolution& scattered, const Path& file) {
  const GridSolution sorted = scattered.at_rows(grid_order(scattered));
  const Tensor points = at::stack(values_of(sorted.coordinates), 1);
  const Tensor is_repeated = (points.slice(0, 1) == points.slice(0, 0, -1)).all(1);
  require_one_value(sorted, is_repeated.nonzero().flatten(), file);
  const Tensor is_first = at::cat({at::ones({1}, at::kBool), is_repeated.logical_not()});
  GridSolution distinct = sorted.at_rows(is_first.nonzero().flatten());

  GridSolution grid = distinct;
  grid.is_scattered = false;
  double nodes = 1;
  for (NamedTensor& axis : grid.coordinates) {
    axis.values = std::get<0>(at::_unique(axis.values, /*sorted=*/true));
    nodes *= static_cast<double>(axis.values.numel());
  }
  if (nodes != static_cast<double>(distinct.shape().front())) return distinct;
  for (NamedTensor& field : grid.fields) field.values = field.values.view(grid.shape());
  for (NamedTensor& score : grid.scores) score.values = score.values.view(grid.shape());
  return grid;
}

}  // namespace residua
