#include "jobs/prediction/vtk_series.hpp"

#include <algorithm>
#include <format>
#include <list>

#include "io/file_names.hpp"
#include "io/vtk_file.hpp"
#include "jobs/prediction/integrals.hpp"
#include "jobs/reference/solution_points.hpp"

namespace residua {
namespace {

/// Scattered points with fewer at each time are one cloud, unless a .pvd is asked for.
constexpr int64_t least_points_of_a_frame = 10;
constexpr int64_t most_vtk_frames = 10000;

struct VectorColumns {
  std::string name;
  std::vector<int64_t> columns;
};

/// Whether an equation names each of these fields' derivatives along its own axis, as that of
/// continuity does.
bool has_divergence_of(const Problem& problem, const std::vector<int64_t>& fields,
                       const std::vector<std::size_t>& space) {
  return std::ranges::any_of(problem.families, [&](const Family& family) {
    const std::vector<Derivative> named = family.residual.derivatives();
    for (std::size_t k = 0; k < fields.size(); ++k) {
      Derivative own{.field = static_cast<int>(fields[k])};
      own.orders[space[k]] = 1;
      if (std::ranges::count(named, own) == 0) return false;
    }
    return family.role == Role::equation;
  });
}

/// The names that are components along the axes in space: u, v, w, or one stem followed by the
/// axes' letters or by 1, 2, 3.
std::vector<VectorColumns> vectors_among(const std::vector<std::string>& names,
                                         const Problem& problem,
                                         const std::vector<std::size_t>& space) {
  std::vector<VectorColumns> vectors;
  if (space.size() < 2) return vectors;
  std::string letters;
  for (const std::size_t axis : space) letters += problem.axes[axis].name;
  const auto columns_for = [&](const std::string& stem, const std::string& endings) {
    std::vector<int64_t> columns;
    columns.reserve(space.size());
    for (std::size_t k = 0; k < space.size(); ++k) {
      columns.push_back(std::ranges::find(names, stem + endings[k]) - names.begin());
    }
    if (std::ranges::count(columns, std::ssize(names)) > 0) columns.clear();
    return columns;
  };
  const auto add = [&](std::string name, const std::vector<int64_t>& columns) {
    while (std::ranges::count(names, name) +
           std::ranges::count(vectors, name, &VectorColumns::name) +
           std::ranges::count(problem.axes, name, &Axis::name)) {
      name += "_vector";
    }
    if (!columns.empty()) vectors.push_back({name, columns});
  };
  const std::vector<int64_t> uvw = columns_for("", "uvw");
  add(has_divergence_of(problem, uvw, space) ? "velocity" : std::string("uvw", space.size()), uvw);
  for (const std::string& name : names) {
    const std::string stem = name.substr(0, name.size() - 1);
    if (stem.empty() || (name.back() != letters.front() && name.back() != '1')) continue;
    const std::string bare = stem.ends_with('_') ? stem.substr(0, stem.size() - 1) : stem;
    const bool is_gradient =
        stem != bare && name.back() != '1' && std::ranges::count(names, bare) > 0;
    add(is_gradient ? "grad_" + bare : bare,
        columns_for(stem, name.back() == '1' ? "123" : letters));
  }
  return vectors;
}

/// Adds the cells between a grid's points, whose last axis varies fastest.
void add_grid_cells(VtuWriter& file, std::vector<int64_t> points) {
  std::erase(points, 1);
  if (points.empty()) return file.add_cells(at::zeros({1, 1}, at::kLong));
  std::vector<int64_t> strides(points.size(), 1);
  for (std::size_t a = points.size() - 1; a > 0; --a) strides[a - 1] = strides[a] * points[a];
  // Around a quadrilateral, and then the same one layer up.
  std::vector<int64_t> corners{0, strides[0]};
  if (points.size() > 1) corners.insert(corners.end(), {strides[0] + strides[1], strides[1]});
  for (int k = 0; points.size() > 2 && k < 4; ++k) corners.push_back(corners[k] + strides[2]);
  std::vector<int64_t> cells = points;
  for (int64_t& extent : cells) --extent;
  for_each_block(cells, BlockValues::points_per_block, [&](const ArrayBlock& block) {
    Tensor first = at::zeros({}, at::kLong);
    for (std::size_t a = 0; a < cells.size(); ++a) {
      first = first.unsqueeze(-1) + strides[a] * (block.offsets[a] + at::arange(block.extents[a]));
    }
    file.add_cells(first.view({-1, 1}) + at::tensor(corners));
  });
}

/// How values are laid out in VTK's three coordinates, and in frames.
class VtkSeries {
 public:
  VtkSeries(BlockValues values, const Problem& problem, const Output& out)
      : values_(std::move(values)) {
    GridSolution& all = values_.locations.points;
    if (!all.is_scattered) all = in_rising_order(all);
    std::vector<std::size_t> varying;
    for (std::size_t a = 0; a < problem.axes.size(); ++a) {
      if (is_integrated_along(problem, a)) space_.push_back(a);
      const Tensor& x = all.coordinates[a].values;
      if ((x != x[0]).any().item<bool>()) varying.push_back(a);
    }
    if (space_.size() > 3) {
      std::erase_if(space_, [&](std::size_t a) { return std::ranges::count(varying, a) == 0; });
    }
    if (is_cloud() && space_.size() > 3) space_.resize(3);
    std::erase_if(varying, [&](std::size_t a) { return std::ranges::count(space_, a) > 0; });
    if (!is_cloud() && (space_.size() > 3 || varying.size() > 1)) {
      const Axis& last = problem.axes[space_.size() > 3 ? space_.back() : varying.back()];
      throw InputError({.file = out.path,
                        .cause = "VTK holds three coordinates and a time, and more than these vary",
                        .remedy = std::format("hold the others, as with `predict --at {}={:g}`, or "
                                              "write .h5 or .csv",
                                              last.name, last.max)});
    }
    if (!varying.empty()) series_ = varying.front();
    if (!series_ && problem.has_time() && std::ranges::count(space_, 0) == 0) series_ = 0;
    find_frames(has_extension(out.path, {".pvd"}));
    if (std::ssize(frames_) > most_vtk_frames) {
      throw InputError({.file = out.path,
                        .cause = std::format("would have {} frames, and the limit is {}",
                                             frames_.size(), most_vtk_frames),
                        .remedy = "choose fewer times, or write .h5 or .csv"});
    }
    vectors_ = vectors_among(values_.names, problem, space_);
    const double numbers = 3.0 + std::ssize(values_.names) + 3.0 * std::ssize(vectors_);
    values_.require_room(out.path, 32.0 / 3 * (numbers + 1 + (1 << space_.size())));
  }

  std::size_t frame_count() const { return frames_.size(); }
  double time_of(std::size_t frame) const {
    if (!series_) return 0;
    return block_of(points(), frames_[frame]).coordinates[*series_].values[0].item<double>();
  }

  void write(std::size_t frame, const Path& path) const {
    const GridSolution own = block_of(points(), frames_[frame]);
    VtuLayout layout = cells_of(own);
    for (const std::string& name : values_.names) layout.arrays.push_back({name});
    for (const VectorColumns& vector : vectors_) layout.arrays.push_back({vector.name, 3});
    std::vector<int64_t> listed_axes;
    for (std::size_t a = 0; a < own.coordinates.size(); ++a) {
      const auto& [name, x] = own.coordinates[a];
      if (std::ranges::count(space_, a) > 0) continue;
      if ((x == x[0]).all().item<bool>()) {
        layout.constants.emplace_back(name, x[0].item<double>());
      } else {
        layout.arrays.push_back({name});
        listed_axes.push_back(static_cast<int64_t>(a));
      }
    }
    VtuWriter file(path, layout);
    const auto as_vector = [](const Tensor& table, const auto& columns) {
      const Tensor chosen = at::tensor(std::vector<int64_t>(columns.begin(), columns.end()));
      return at::constant_pad_nd(table.index_select(1, chosen), {0, 3 - std::ssize(columns)});
    };
    for_each_block(own.shape(), BlockValues::points_per_block, [&](const ArrayBlock& block) {
      const GridSolution part = values_.fill(block_of(own, block));
      const Tensor places = points_of(part);
      const Tensor table = at::stack(values_of(part.fields)).flatten(1).t();
      std::vector<Tensor> arrays = table.split(1, 1);
      for (const VectorColumns& vector : vectors_)
        arrays.push_back(as_vector(table, vector.columns));
      for (const int64_t a : listed_axes) arrays.push_back(places.narrow(1, a, 1));
      file.add_points(as_vector(places, space_), arrays);
      if (is_cloud()) file.add_cells(at::arange(places.size(0)).unsqueeze(1) + block.offsets[0]);
    });
    if (mesh_cells().defined()) file.add_cells(mesh_cells());
    if (!own.is_scattered) add_grid_cells(file, own.shape());
    file.close();
  }

 private:
  const GridSolution& points() const { return values_.locations.points; }
  const Tensor& mesh_cells() const { return values_.locations.cells; }
  bool is_cloud() const { return points().is_scattered && !mesh_cells().defined(); }

  void find_frames(bool wants_series) {
    const std::vector<int64_t> shape = points().shape();
    const ArrayBlock whole{.offsets = std::vector<int64_t>(shape.size(), 0), .extents = shape};
    if (series_ && is_cloud()) {
      const Tensor times = points().coordinates[*series_].values;
      if (wants_series || shape[0] >= least_points_of_a_frame * distinct_values(times).numel()) {
        values_.locations.points = points().at_rows(times.argsort(/*stable=*/true, 0));
      } else {
        series_.reset();
      }
    }
    if (!series_) return frames_.push_back(whole);
    const std::size_t along = points().is_scattered ? 0 : *series_;
    const Tensor counts = std::get<2>(at::unique_consecutive(
        points().coordinates[*series_].values, /*return_inverse=*/false, /*return_counts=*/true));
    ArrayBlock frame = whole;
    for (const int64_t count : std::span(counts.const_data_ptr<int64_t>(), counts.numel())) {
      frame.extents[along] = count;
      frames_.push_back(frame);
      frame.offsets[along] += count;
    }
  }

  VtuLayout cells_of(const GridSolution& frame) const {
    const int64_t count = c10::multiply_integers(frame.shape());
    if (is_cloud()) return {.points = count, .cells = count};
    if (frame.is_scattered) {
      return {.points = count,
              .cells = mesh_cells().size(0),
              .cell_dimension = values_.locations.cell_dimension,
              .nodes_per_cell = mesh_cells().size(1)};
    }
    VtuLayout layout{.points = count, .cells = 1};
    for (const int64_t extent : frame.shape()) {
      if (extent == 1) continue;
      layout.cells *= extent - 1;
      layout.cell_dimension += 1;
      layout.nodes_per_cell *= 2;
    }
    return layout;
  }

  BlockValues values_;
  std::vector<std::size_t> space_;
  std::optional<std::size_t> series_;
  std::vector<ArrayBlock> frames_;
  std::vector<VectorColumns> vectors_;
};

Output frame_output(Output out, std::size_t frame) {
  out.path.replace_filename(std::format("{}_{:04}.vtu", out.path.stem().string(), frame));
  return out;
}

/// Removes what an earlier and longer series left, which ParaView would group with this one.
void remove_later_frames(Output out, std::size_t first) {
  out.is_forced = true;
  for (std::size_t frame = first; is_regular_file(frame_output(out, frame).path); ++frame) {
    const Output stale = frame_output(out, frame);
    if (require_replaceable(stale)) remove(stale.path);
  }
}

}  // namespace

std::vector<Path> write_vtk(BlockValues values, const Problem& problem, const Output& out) {
  const VtkSeries series(std::move(values), problem, out);
  if (series.frame_count() == 1 && !has_extension(out.path, {".pvd"})) {
    PlainOutput file(out);
    series.write(0, file.temporary());
    file.commit();
    return {out.path};
  }
  Output index = out;
  if (!has_extension(out.path, {".pvd"})) index.path.replace_extension(".pvd");
  std::vector<Path> paths{index.path};
  std::vector<std::pair<double, std::string>> listing;
  for (std::size_t frame = 0; frame < series.frame_count(); ++frame) {
    paths.push_back(frame_output(out, frame).path);
    listing.emplace_back(series.time_of(frame), paths.back().filename());
  }
  // Nothing is replaced unless everything may be.
  std::list<PlainOutput> files;
  write_text(files.emplace_back(index).temporary(), pvd_text(listing));
  files.back().refuse_early();
  for (std::size_t frame = 0; frame < series.frame_count(); ++frame) {
    series.write(frame, files.emplace_front(frame_output(out, frame)).temporary());
    files.front().refuse_early();
  }
  for (PlainOutput& file : files) file.commit();
  remove_later_frames(out, series.frame_count());
  return paths;
}

}  // namespace residua
