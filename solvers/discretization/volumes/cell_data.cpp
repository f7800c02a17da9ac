#include "solvers/discretization/volumes/cell_data.hpp"

#include "solvers/discretization/grid_kernel.hpp"

namespace residua {
namespace {

/// The points in a cell along each axis.
int64_t points_per_cell(const BoxGrid& cells) {
  if (cells.lines.size() == 1) return 8;
  return cells.size() <= 1 << 16 ? 4 : cells.size() <= 1 << 18 ? 2 : 1;
}

/// Shapes: [k, fine grid] -> [k, grid].
Tensor cell_means(const Tensor& fine, int64_t factor) {
  return fine.dim() == 2 ? at::avg_pool1d(fine, factor) : at::avg_pool2d(fine, factor);
}

/// The integral along a dimension up to each point, by the trapezoid rule with end corrections.
Tensor running_integral(const Tensor& slope, int64_t dim, double spacing) {
  const Tensor curvature = at::gradient(slope, 1.0, dim)[0];
  return (slope.cumsum(dim) - slope / 2 - curvature / 12) * spacing;
}

}  // namespace

CellData::CellData(const CompiledLaw& law, const Parameters& parameters, const BoxGrid& cells,
                   const KnownField& known) {
  const int64_t factor = points_per_cell(cells);
  const BoxGrid fine = cells.refined(factor);
  const int64_t axes = std::ssize(cells.lines);
  std::vector<Tensor> given;
  for (const Derivative& column : law.columns) {
    given.push_back(known(column, fine));
    columns.push_back(cell_means(given.back().unsqueeze(0), factor)[0]);
  }
  const auto evaluate = [&](Kernel kernel, int64_t outputs) {
    bind_to_grid(kernel, parameters, fine, 1, [&](int64_t k) { return given[k - axes]; });
    std::vector<int64_t> shape = fine.shape();
    shape.insert(shape.begin(), outputs);
    Tensor values = at::empty(shape, at::kDouble);
    kernel(law.start, {}, values.data_ptr<double>());
    return values;
  };
  initial = cell_means(evaluate(*law.initial, law.fields), factor);

  for (int64_t a = 0; a < axes; ++a) {
    const CompiledLaw::SpaceAxis& axis = law.axes[a];
    std::vector<int64_t> shape = cells.shape();
    ++shape[a];
    const Tensor& steps = bed_steps.emplace_back(at::zeros(shape, at::kDouble));
    if (!axis.bed) continue;
    const Tensor values = evaluate(*axis.bed, 1);
    const double spacing = fine.lines[a].spacing();
    const Tensor bed = cell_means(
        axis.gives_bed_slope ? running_integral(values, a + 1, spacing) : values, factor)[0];
    steps.slice(a, 1, -1).copy_(bed.diff(1, a));
    if (!axis.is_periodic) continue;
    const Tensor across = bed.select(a, 0) - bed.select(a, -1);
    if (axis.gives_bed_slope) across.add_(cell_means(values, factor)[0].sum(a), factor * spacing);
    for (const int end : {0, -1}) steps.select(a, end).copy_(across);
  }
}

}  // namespace residua
