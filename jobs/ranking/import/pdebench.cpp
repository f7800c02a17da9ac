#include "jobs/ranking/import/pdebench.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>

namespace residua {
namespace {

int64_t strided(int64_t count, int64_t stride) { return (count + stride - 1) / stride; }

Tensor scalar(double value) { return at::scalar_tensor(value, at::kDouble); }

/// The groups 0000, 0001, ..., in the order of their numbers.
std::vector<std::string> sample_groups(const Hdf5Reader& file) {
  std::vector<std::string> groups = file.members("");
  std::erase_if(groups, [](const std::string& name) {
    return !std::ranges::all_of(name, [](unsigned char c) { return std::isdigit(c); });
  });
  std::ranges::stable_sort(groups, {}, &std::string::size);
  return groups;
}

/// The step of `count` equally spaced coordinates, of which `surplus` more may be stored.
double spacing_of(const Hdf5Reader& file, const std::string& dataset, int64_t count,
                  int64_t surplus) {
  const std::vector<int64_t> shape = file.shape(dataset);
  if (shape.size() != 1 || shape[0] < count || shape[0] > count + surplus || count < 2) {
    throw file.error(dataset,
                     std::format("shape is {}, but the data have {} points along that axis",
                                 describe(shape), count),
                     "store one coordinate for each point, of at least two");
  }
  const Tensor points = file.read_rows(dataset, 0, count);
  const double step = (points[-1] - points[0]).item<double>() / static_cast<double>(count - 1);
  if (!((points.diff() - step).abs() < 0.01 * step).all().item<bool>()) {
    throw file.error(dataset, "these coordinates do not rise in equal steps",
                     "resample the data on an even grid");
  }
  return step;
}

/// Coordinates are float32, so further digits are noise: 4.55, not 4.5500001.
double to_six_digits(double value) { return std::stod(std::format("{:.6g}", value)); }

/// The file itself does not say.
std::string boundary_in_name(const Path& path) {
  const std::string name = "_" + path.stem().string() + "_";
  const bool is_periodic = name.find("_periodic_") != std::string::npos;
  const bool is_outflow = name.find("_trans_") != std::string::npos;
  if (is_periodic != is_outflow) return is_periodic ? "periodic" : "outflow";
  throw InputError({.file = path,
                    .cause = "the boundary is unknown: only a released file's name tells it, by "
                             "`_periodic_` or `_trans_`",
                    .remedy = "add --set boundary=periodic, or boundary=outflow"});
}

}  // namespace

CaseInputs pdebench_two_field_parameters() {
  return {{"diffusion_u", scalar(1e-3)}, {"diffusion_v", scalar(5e-3)}, {"k", scalar(5e-3)}};
}

bool is_pdebench(const Hdf5Reader& file) {
  if (file.has_dataset("density") && file.has_dataset("Vx")) return true;
  const std::vector<std::string> groups = sample_groups(file);
  return !groups.empty() && file.has_dataset(groups.front() + "/data");
}

PdebenchFile::PdebenchFile(const Path& path, PdebenchOptions options)
    : file_(path), options_(std::move(options)) {
  if (!is_pdebench(file_)) {
    throw InputError({.file = path,
                      .cause = "is none of PDEBench's diffusion-reaction or flow files",
                      .remedy = "name one with the groups 0000, 0001, ..., or with the datasets "
                                "density, pressure and Vx"});
  }
  if (file_.has_dataset("density")) {
    open_flow();
  } else {
    open_diffusion_reaction();
  }
}

void PdebenchFile::open_diffusion_reaction() {
  groups_ = sample_groups(file_);
  samples_ = std::ssize(groups_);
  const std::string first = groups_.front();
  stored_ = file_.shape(first + "/data");
  if (stored_.size() != 4 || stored_.back() != 2) {
    throw file_.error(first + "/data",
                      "shape is " + describe(stored_) + ", not [t, y, x, 2] for u and v",
                      "of PDEBench's files in groups, name the 2D diffusion-reaction one");
  }
  stored_.pop_back();
  if (options_.cell_stride == 0) options_.cell_stride = 1;
  if (options_.frame_stride == 0) options_.frame_stride = 1;
  declare_grid({first + "/grid/t", first + "/grid/y", first + "/grid/x"});
  parameters_ = pdebench_two_field_parameters();
}

void PdebenchFile::open_flow() {
  const std::vector<int64_t> shape = file_.shape("density");
  if ((shape.size() != 3 && shape.size() != 4) || shape.front() == 0) {
    throw file_.error("density",
                      "shape is " + describe(shape) + ", not [sample, t, x] or [sample, t, x, y]",
                      "name a flow in one or two dimensions");
  }
  samples_ = shape.front();
  stored_ = at::IntArrayRef(shape).slice(1).vec();
  for (int64_t i = 0; i < fields(); ++i) require_shape_of(pdebench_flow_fields[i], shape);
  if (options_.cell_stride == 0) options_.cell_stride = dimensions() == 1 ? 8 : 2;
  if (options_.frame_stride == 0) options_.frame_stride = dimensions() == 1 ? 5 : 1;
  if (options_.boundary.empty()) options_.boundary = boundary_in_name(path());
  declare_grid({"t-coordinate", "x-coordinate", "y-coordinate"});
  attributes_["boundary"] = options_.boundary;

  const Settings given(file_.attributes());
  for (const std::string name : {"eta", "zeta"}) {
    if (!given.has(name)) {
      throw given.error(name, "this root attribute is missing", "set it to that viscosity");
    }
    parameters_[name] = scalar(given.number(name, 0, non_negative));
  }
}

/// `coordinates` name the dataset for each stored axis, time first.
void PdebenchFile::declare_grid(const std::array<std::string, 3>& coordinates) {
  if (frames() <= pdebench_history) {
    throw InputError(
        {.file = path(),
         .cause = std::format("a frame stride of {} leaves {} of its {} frames, and models need {} "
                              "as history and one to predict",
                              options_.frame_stride, frames(), stored_[0], pdebench_history),
         .remedy = "lower `frame_stride`"});
  }
  attributes_["physics"] = physics();
  for (int64_t i = 0; i < dimensions(); ++i) {
    const int64_t axis = is_flow() ? i + 1 : dimensions() - i;
    const double step = spacing_of(file_, coordinates[axis], stored_[axis], 0);
    if (stored_[axis] % options_.cell_stride != 0) {
      throw file_.error(coordinates[axis],
                        std::format("a cell stride of {} does not divide these {} cells",
                                    options_.cell_stride, stored_[axis]),
                        "choose a `cell_stride` that does");
    }
    attributes_[i == 0 ? "length_x" : "length_y"] =
        to_six_digits(step * static_cast<double>(stored_[axis]));
  }
  const auto steps = static_cast<double>((frames() - pdebench_history) * options_.frame_stride);
  attributes_["duration"] = to_six_digits(steps * spacing_of(file_, coordinates[0], stored_[0], 1));
}

void PdebenchFile::require_shape_of(const std::string& dataset,
                                    const std::vector<int64_t>& shape) const {
  if (const std::vector<int64_t> found = file_.shape(dataset); found != shape) {
    throw file_.error(
        dataset,
        std::format("shape is {}, but the others have {}", describe(found), describe(shape)),
        "store all samples and fields on one grid");
  }
}

CaseRange PdebenchFile::held_out() const {
  if (is_flow()) return {.count = std::max<int64_t>(samples_ / 10, 1)};
  const int64_t first = samples_ * 9 / 10;
  return {.first = first, .count = samples_ - first};
}

int64_t PdebenchFile::frames() const { return strided(stored_[0], options_.frame_stride); }

std::vector<int64_t> PdebenchFile::cells() const {
  std::vector<int64_t> counts(stored_.begin() + 1, stored_.end());
  for (int64_t& count : counts) count /= options_.cell_stride;
  return counts;
}

Tensor PdebenchFile::read(int64_t sample) const {
  const auto thinned = [&](Tensor values) {
    for (int64_t axis = 0; axis <= dimensions(); ++axis) {
      values = values.slice(axis, 0, {}, axis == 0 ? options_.frame_stride : options_.cell_stride);
    }
    return values.contiguous();
  };
  if (!is_flow()) {
    const std::string dataset = groups_.at(sample) + "/data";
    require_shape_of(dataset, {stored_[0], stored_[1], stored_[2], fields()});
    return thinned(file_.read(dataset, at::kFloat));
  }
  std::vector<Tensor> layers(fields());
  for (int64_t i = 0; i < fields(); ++i) {
    layers[i] = thinned(file_.read_rows(pdebench_flow_fields[i], sample, 1, at::kFloat)[0]);
  }
  return at::stack(layers, -1);
}

Tensor PdebenchFile::to_library_order(const Tensor& values) const {
  return is_flow() ? values : values.transpose(-3, -2).contiguous();
}

Tensor PdebenchFile::solution(int64_t sample) const {
  return to_library_order(read(sample).slice(0, pdebench_history - 1));
}

}  // namespace residua
