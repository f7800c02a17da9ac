#pragma once

#include <array>
#include <string>
#include <vector>

#include "jobs/import/pdebench_parameters.hpp"

namespace residua {

/// The frames that PDEBench's models are given. The last of them is a library's `initial`.
inline constexpr int64_t pdebench_history = 10;

/// The datasets of a flow file, in the order of a library's fields. 1D flow lacks the last.
inline constexpr std::array pdebench_flow_fields = {"density", "pressure", "Vx", "Vy"};

struct PdebenchOptions {
  /// Every so many cells and frames are used. 0 means all of a Darcy file, and otherwise as for the
  /// released models: all of a diffusion-reaction file, every 4th cell and 5th frame of Burgers,
  /// every 8th and 5th of 1D flow, and every 2nd cell in 2D, where 512 cells have no default.
  int64_t cell_stride = 0;
  int64_t frame_stride = 0;
  /// Of a flow: periodic or outflow. If empty, the file's name must say `periodic` or `trans`.
  std::string boundary{};
};

/// Whether a file has the datasets of one of the layouts that `PdebenchFile` reads.
bool is_pdebench(const Hdf5Reader& file);

/// PDEBench's diffusion-reaction, Burgers or Darcy data, or its 1D or 2D compressible flow, as
/// released. Samples are read one at a time, and all sizes are those after the strides. All errors
/// are InputError.
class PdebenchFile {
 public:
  explicit PdebenchFile(const Path& path, PdebenchOptions options = {});

  const Path& path() const { return file_.path(); }
  /// With the defaults filled in.
  const PdebenchOptions& options() const { return options_; }
  std::string physics() const;
  bool is_stationary() const { return kind_ == Kind::darcy; }
  /// How it is read.
  const std::vector<std::string>& notes() const { return notes_; }

  int64_t samples() const { return samples_; }
  /// The tenth that the released models were not trained on: the last of a diffusion-reaction
  /// file, and the first of any other. It is at least one sample.
  CaseRange held_out() const;
  /// Whether the samples are the five-point scheme's own solutions, on the grid that is read.
  bool matches_our_scheme() const {
    return kind_ == Kind::diffusion_reaction && options_.cell_stride == 1;
  }

  int64_t dimensions() const { return std::ssize(stored_) - 1; }
  int64_t fields() const;
  int64_t frames() const;
  /// Along the file's own space axes.
  std::vector<int64_t> cells() const;

  /// A sample as PDEBench's models see it, in float32. Shape: [frames, cells, fields].
  Tensor read(int64_t sample) const;
  /// Puts x before y, which a diffusion-reaction file does not, and drops the axis of a lone
  /// field. Shape of `values`: [..., cells, fields].
  Tensor to_library_order(const Tensor& values) const;
  /// A sample's frames from `initial` on, or its stationary field, laid out as a library's
  /// prediction.
  Tensor solution(int64_t sample) const;

  /// The root attributes of a library of such predictions, `physics` among them.
  const Value& attributes() const { return attributes_; }
  /// Those of that library's inputs that the file gives.
  std::vector<std::string> input_names() const;
  /// Whether an input is one number for all samples.
  bool is_shared(const std::string& name) const {
    return !is_configured_ && parameters_.contains(name);
  }
  Tensor input(const std::string& name, int64_t sample) const;
  /// The inputs that are numbers, as float64 scalars.
  CaseInputs parameters(int64_t sample) const;

 private:
  enum class Kind { diffusion_reaction, flow, burgers, darcy };

  bool stores_y_first() const { return kind_ == Kind::diffusion_reaction; }
  void open_diffusion_reaction();
  void open_flow();
  void open_burgers();
  void open_darcy();
  void default_strides(int64_t cells, int64_t frames);
  void declare_grid(const std::array<std::string, 3>& coordinates);
  void require_shape_of(const std::string& dataset, const std::vector<int64_t>& shape) const;
  Tensor thinned(Tensor values) const;
  /// From a dataset of all samples. Shape: [frames, cells].
  Tensor read_field(const std::string& dataset, int64_t sample) const;

  Hdf5Reader file_;
  PdebenchOptions options_;
  Kind kind_ = Kind::diffusion_reaction;
  std::vector<std::string> groups_;  // One for each sample of a diffusion-reaction file.
  bool is_configured_ = false;       // Whether those groups replace `parameters_`.
  int64_t samples_ = 0;
  std::vector<int64_t> stored_;  // Frames and cells, before the strides.
  Value attributes_;
  CaseInputs parameters_;
  std::vector<std::string> notes_;
};

}  // namespace residua
