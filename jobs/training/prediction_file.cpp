#include "jobs/training/prediction_file.hpp"

#include <format>

#include "io/array_blocks.hpp"
#include "io/csv.hpp"
#include "io/disk.hpp"
#include "io/file_names.hpp"
#include "jobs/reference/solution_points.hpp"

namespace residua {
namespace {

/// A model on its way over a grid, or over scattered points.
class Prediction {
 public:
  /// Shapes: points [n, axes], values [fields, n].
  using BlockUse =
      std::function<void(const ArrayBlock&, const Tensor& points, const Tensor& values)>;

  Prediction(const TrainedModel& model, const GridSolution& locations, const Progress& progress)
      : model_(model), locations_(locations), progress_(progress) {
    for (const int64_t extent : locations.shape()) size_ *= static_cast<double>(extent);
  }

  PredictionCounts write_table(const Output& out) const {
    constexpr double bytes_per_cell = 12;  // Fields take more, and round coordinates less.
    PlainOutput file(out);
    std::vector<std::string> columns = axes();
    columns.insert(columns.end(), fields().begin(), fields().end());
    require_room(out.path, bytes_per_cell * std::ssize(columns));
    const PredictionCounts counts =
        evaluate([&](const ArrayBlock& /*block*/, const Tensor& points, const Tensor& values) {
          const Tensor rows = at::cat({points, values.t()}, 1);
          if (exists(file.temporary())) return append_csv(file.temporary(), rows);
          write_csv(file.temporary(), columns, rows);
          file.refuse_early();
        });
    file.commit();
    return counts;
  }

  PredictionCounts write_result(const Output& out, at::Device device) const {
    require_replaceable(out);
    remove_orphans(absolute(out.path).parent_path());
    require_room(out.path, 8.0 * std::ssize(fields()));
    ResultWriter result(
        out.path,
        {.kind = out.kind, .settings = model_.settings(), .inputs = out.inputs, .device = device});
    write_locations(locations_, result);
    const std::string group = locations_.is_scattered ? "fields/" : "";
    for (const std::string& field : fields())
      result.reserve(group + field, locations_.shape(), at::kDouble);
    const PredictionCounts counts = evaluate([&](const ArrayBlock& block, const Tensor& /*points*/,
                                                 const Tensor& values) {
      for (int64_t f = 0; f < std::ssize(fields()); ++f) {
        result.write_block(group + fields()[f], block.offsets, values[f].reshape(block.extents));
      }
    });
    result.commit();
    return counts;
  }

 private:
  std::vector<std::string> axes() const { return names_of(model_.problem().axes); }
  const std::vector<std::string>& fields() const { return model_.problem().fields; }

  void require_room(const Path& out, double bytes_per_point) const {
    require_disk_space(out, bytes_per_point * size_,
                       std::format("a prediction at {:.3g} points", size_),
                       "give --on fewer points, or write to another disk");
  }

  Tensor points_in(const ArrayBlock& block) const {
    GridSolution part{.coordinates = locations_.coordinates,
                      .is_scattered = locations_.is_scattered};
    for (std::size_t a = 0; a < part.coordinates.size(); ++a) {
      const std::size_t along = part.is_scattered ? 0 : a;
      Tensor& values = part.coordinates[a].values;
      values = values.narrow(0, block.offsets[along], block.extents[along]);
    }
    return points_of(part);
  }

  PredictionCounts evaluate(const BlockUse& use) const {
    constexpr int64_t points_per_block = 1 << 19;
    PredictionCounts counts;
    for_each_block(locations_.shape(), points_per_block, [&](const ArrayBlock& block) {
      const Tensor points = points_in(block);
      use(block, points, model_.predict(points));
      counts.points += points.size(0);
      counts.outside += model_.count_outside(points);
      progress_(static_cast<double>(counts.points) / size_, "");
    });
    return counts;
  }

  const TrainedModel& model_;
  const GridSolution& locations_;
  const Progress& progress_;
  double size_ = 1;
};

}  // namespace

PredictionCounts write_prediction(const TrainedModel& model, const GridSolution& locations,
                                  const Output& out, at::Device device, const Progress& progress) {
  const bool is_csv = has_extension(out.path, {".csv"});
  if (!is_csv && !has_extension(out.path, {".h5", ".hdf5"})) {
    throw InputError({.file = out.path,
                      .cause = "the name does not tell the format",
                      .remedy = "end it in .h5 or .csv"});
  }
  const Prediction prediction(model, locations, progress);
  return is_csv ? prediction.write_table(out) : prediction.write_result(out, device);
}

}  // namespace residua
