#include "jobs/import/pdebench.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <numbers>

namespace residua {
namespace {

/// Cells along an axis of the finer of the two sizes of 2D flow.
constexpr int64_t fine_flow_cells = 512;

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

/// Whether it has the one array of a Burgers or Darcy file, and no inputs under their own names.
bool has_pdebench_tensor(const Hdf5Reader& file) {
  return file.has_dataset("tensor") && file.has_dataset("x-coordinate") &&
         !file.has_dataset("initial") && !file.has_dataset("diffusion") &&
         !file.has_group("inputs");
}

}  // namespace

bool is_pdebench(const Hdf5Reader& file) {
  if (has_pdebench_tensor(file)) return true;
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
  } else if (!has_pdebench_tensor(file_)) {
    open_diffusion_reaction();
  } else if (file_.has_dataset("nu")) {
    open_darcy();
  } else {
    open_burgers();
  }
  std::string reading =
      std::format("read as PDEBench data, with cell_stride={}", options_.cell_stride);
  if (!is_stationary()) {
    reading += std::format(" and frame_stride={}; `initial` is frame {} of the {} that remain",
                           options_.frame_stride, pdebench_history - 1, frames());
  }
  notes_.insert(notes_.begin(), reading);
}

std::string PdebenchFile::physics() const {
  constexpr std::array names = {"two_field", "compressible", "burgers", "darcy"};
  return names.at(static_cast<std::size_t>(kind_));
}

void PdebenchFile::default_strides(int64_t cells, int64_t frames) {
  if (options_.cell_stride == 0) options_.cell_stride = cells;
  if (options_.frame_stride == 0) options_.frame_stride = frames;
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
  default_strides(1, 1);
  declare_grid({first + "/grid/t", first + "/grid/y", first + "/grid/x"});
  parameters_ = pdebench_two_field_parameters();
  is_configured_ = std::ranges::any_of(
      groups_, [&](const std::string& group) { return file_.attributes(group).find("config"); });
  notes_.push_back(
      std::string("the file stores y before x, and the library x before y. Unless set, "
                  "diffusion_u, diffusion_v and k are ") +
      (is_configured_ ? "Du, Dv and k of each sample's `config`"
                      : "the released file's 0.001, 0.005 and 0.005, since it has no `config`"));
}

void PdebenchFile::open_flow() {
  kind_ = Kind::flow;
  const std::vector<int64_t> shape = file_.shape("density");
  if ((shape.size() != 3 && shape.size() != 4) || shape.front() == 0) {
    throw file_.error("density",
                      "shape is " + describe(shape) + ", not [sample, t, x] or [sample, t, x, y]",
                      "name a flow in one or two dimensions");
  }
  samples_ = shape.front();
  stored_ = at::IntArrayRef(shape).slice(1).vec();
  for (int64_t i = 0; i < fields(); ++i) require_shape_of(pdebench_flow_fields[i], shape);
  if (dimensions() == 2 && std::max(shape[2], shape[3]) >= fine_flow_cells &&
      options_.cell_stride == 0) {
    throw file_.error("density",
                      std::format("has {} x {} cells, and models of such files use no one stride",
                                  shape[2], shape[3]),
                      "give the one that yours were trained with: --set cell_stride=N, or "
                      "`pdebench.cell_stride` in a study");
  }
  default_strides(dimensions() == 1 ? 8 : 2, dimensions() == 1 ? 5 : 1);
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

void PdebenchFile::open_burgers() {
  kind_ = Kind::burgers;
  const Value given = file_.attributes();
  const std::string name = path().filename().string();
  const bool advects = given.find("beta") || name.find("Advection") != name.npos;
  if (advects || given.find("rho") || name.find("ReacDiff") != name.npos) {
    throw InputError({.file = path(),
                      .cause = std::format("is PDEBench's {} data, which has no built-in physics",
                                           advects ? "advection" : "1D diffusion-reaction"),
                      .remedy = "state its equation in a problem file, and save the first frames "
                                "as `initial` for --inputs"});
  }
  const std::vector<int64_t> shape = file_.shape("tensor");
  if (shape.size() != 3 || shape.front() == 0) {
    throw file_.error("tensor", "shape is " + describe(shape) + ", not [sample, t, x]",
                      "name a Burgers file, or a Darcy file with its dataset `nu`");
  }
  samples_ = shape.front();
  stored_ = {shape[1], shape[2]};
  default_strides(4, 5);
  declare_grid({"t-coordinate", "x-coordinate", ""});
  if (const std::optional<double> nu = number_in_name(file_, "Nu")) {
    parameters_["viscosity"] = scalar(*nu / std::numbers::pi);
    notes_.push_back(std::format("unless set, the viscosity is Nu / pi, with Nu = {:g}", *nu));
  }
}

void PdebenchFile::open_darcy() {
  kind_ = Kind::darcy;
  const std::vector<int64_t> shape = file_.shape("nu");
  if (shape.size() != 3 || shape.front() == 0) {
    throw file_.error("nu", "shape is " + describe(shape) + ", not [sample, x, y]",
                      "name a Darcy file as it was released");
  }
  samples_ = shape.front();
  stored_ = {1, shape[1], shape[2]};
  if (file_.shape("tensor") != shape) require_shape_of("tensor", {samples_, 1, shape[1], shape[2]});
  default_strides(1, 1);
  declare_grid({"", "x-coordinate", "y-coordinate"});
  attributes_["grid"] = "cell_centred";
  if (const std::optional<double> beta = number_in_name(file_, "beta")) {
    parameters_["forcing"] = scalar(*beta);
    notes_.push_back(
        std::format("unless set, diffusion is `nu`, and the forcing is beta = {:g}", *beta));
  }
  // PDEBench's solver has half a cell's conductance to a zero one cell beyond the last centre,
  // which is a zero at twice that distance. Beside a wall u is then 2/3 of the next cell's, and not
  // 1/3. The last sample tells which it is, and is none of the held-out ones.
  const Tensor u = file_.read_rows("tensor", samples_ - 1, 1).view({shape[1], shape[2]});
  if ((u[0] / u[1]).nanmedian().item<double>() < 0.5) return;
  const double offset = 1.5 * spacing_of(file_, "x-coordinate", shape[1], 0);
  attributes_["wall_offset"] = to_six_digits(offset);
  notes_.emplace_back(
      "the last sample has u = 0 a cell and a half beyond the walls, as PDEBench's solver leaves "
      "it; unless set, `wall_offset` says so");
}

/// `coordinates` name the dataset for each stored axis, time first.
void PdebenchFile::declare_grid(const std::array<std::string, 3>& coordinates) {
  if (!is_stationary() && frames() <= pdebench_history) {
    throw InputError(
        {.file = path(),
         .cause = std::format("a frame stride of {} leaves {} of its {} frames, and models need {} "
                              "as history and one to predict",
                              options_.frame_stride, frames(), stored_[0], pdebench_history),
         .remedy = "lower `frame_stride`"});
  }
  attributes_["physics"] = physics();
  for (int64_t i = 0; i < dimensions(); ++i) {
    const int64_t axis = stores_y_first() ? dimensions() - i : i + 1;
    const double step = spacing_of(file_, coordinates[axis], stored_[axis], 0);
    if (stored_[axis] % options_.cell_stride != 0) {
      throw file_.error(coordinates[axis],
                        std::format("a cell stride of {} does not divide these {} cells",
                                    options_.cell_stride, stored_[axis]),
                        "choose a `cell_stride` that does");
    }
    const std::string key = kind_ == Kind::burgers ? "length" : std::format("length_{}", "xy"[i]);
    attributes_[key] = to_six_digits(step * static_cast<double>(stored_[axis]));
  }
  if (is_stationary()) return;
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
  if (kind_ != Kind::diffusion_reaction) return {.count = std::max<int64_t>(samples_ / 10, 1)};
  const int64_t first = samples_ * 9 / 10;
  return {.first = first, .count = samples_ - first};
}

int64_t PdebenchFile::fields() const {
  if (kind_ == Kind::flow) return 2 + dimensions();
  return kind_ == Kind::diffusion_reaction ? 2 : 1;
}

int64_t PdebenchFile::frames() const { return strided(stored_[0], options_.frame_stride); }

std::vector<int64_t> PdebenchFile::cells() const {
  std::vector<int64_t> counts(stored_.begin() + 1, stored_.end());
  for (int64_t& count : counts) count /= options_.cell_stride;
  return counts;
}

Tensor PdebenchFile::thinned(Tensor values) const {
  for (int64_t axis = 0; axis <= dimensions(); ++axis) {
    values = values.slice(axis, 0, {}, axis == 0 ? options_.frame_stride : options_.cell_stride);
  }
  return values.contiguous();
}

Tensor PdebenchFile::read_field(const std::string& dataset, int64_t sample) const {
  return thinned(file_.read_rows(dataset, sample, 1, at::kFloat).view(stored_));
}

Tensor PdebenchFile::read(int64_t sample) const {
  if (kind_ == Kind::diffusion_reaction) {
    const std::string dataset = groups_.at(sample) + "/data";
    require_shape_of(dataset, {stored_[0], stored_[1], stored_[2], fields()});
    return thinned(file_.read(dataset, at::kFloat));
  }
  std::vector<Tensor> layers(fields());
  for (int64_t i = 0; i < fields(); ++i) {
    layers[i] = read_field(kind_ == Kind::flow ? pdebench_flow_fields[i] : "tensor", sample);
  }
  return at::stack(layers, -1);
}

Tensor PdebenchFile::to_library_order(const Tensor& values) const {
  return stores_y_first() ? values.transpose(-3, -2).contiguous() : values.squeeze(-1);
}

Tensor PdebenchFile::solution(int64_t sample) const {
  const Tensor frames = to_library_order(read(sample));
  return is_stationary() ? frames[0] : frames.slice(0, pdebench_history - 1);
}

std::vector<std::string> PdebenchFile::input_names() const {
  std::vector<std::string> names = {is_stationary() ? "diffusion" : "initial"};
  for (const auto& [name, value] : parameters_) names.push_back(name);
  return names;
}

Tensor PdebenchFile::input(const std::string& name, int64_t sample) const {
  if (name == "initial") return solution(sample)[0];
  if (name == "diffusion") return read_field("nu", sample)[0];
  if (is_configured_) return scalar(configured_parameter(file_, groups_.at(sample), name));
  return parameters_.at(name);
}

CaseInputs PdebenchFile::parameters(int64_t sample) const {
  CaseInputs numbers = parameters_;
  for (auto& [name, value] : numbers) value = input(name, sample);
  return numbers;
}

}  // namespace residua
