#pragma once

#include <array>
#include <string>
#include <vector>

#include "jobs/ranking/library_file.hpp"

namespace residua {

/// The frames that PDEBench's models are given. The last of them is a library's `initial`.
inline constexpr int64_t pdebench_history = 10;

/// The datasets of a flow file, in the order of a library's fields. 1D flow lacks the last.
inline constexpr std::array pdebench_flow_fields = {"density", "pressure", "Vx", "Vy"};

/// The inputs but `initial` with which the released diffusion-reaction file was made.
CaseInputs pdebench_two_field_parameters();

struct PdebenchOptions {
  /// Every so many cells and frames are used. 0 means as for the released models: all of a
  /// diffusion-reaction file, every 8th cell and 5th frame of 1D flow, and every 2nd cell in 2D.
  int64_t cell_stride = 0;
  int64_t frame_stride = 0;
  /// Of a flow: periodic or outflow. If empty, the file's name must say `periodic` or `trans`.
  std::string boundary{};
};

/// Whether a file has the datasets of one of the layouts that `PdebenchFile` reads.
bool is_pdebench(const Hdf5Reader& file);

/// PDEBench's diffusion-reaction data, or its 1D or 2D compressible flow, as released. Samples are
/// read one at a time, and all sizes are those after the strides. All errors are InputError.
class PdebenchFile {
 public:
  explicit PdebenchFile(const Path& path, PdebenchOptions options = {});

  const Path& path() const { return file_.path(); }
  /// With the defaults filled in.
  const PdebenchOptions& options() const { return options_; }
  std::string physics() const { return is_flow() ? "compressible" : "two_field"; }

  int64_t samples() const { return samples_; }
  /// The tenth that the released models were not trained on: the first of a flow file, and the
  /// last of a diffusion-reaction file. It is at least one sample.
  CaseRange held_out() const;

  int64_t dimensions() const { return std::ssize(stored_) - 1; }
  int64_t fields() const { return is_flow() ? 2 + dimensions() : 2; }
  int64_t frames() const;
  /// Along the file's own space axes.
  std::vector<int64_t> cells() const;

  /// A sample as PDEBench's models see it, in float32. Shape: [frames, cells, fields].
  Tensor read(int64_t sample) const;
  /// Puts x before y, which a diffusion-reaction file does not. Shape: [..., cells, fields].
  Tensor to_library_order(const Tensor& values) const;
  /// A sample's frames from `initial` on, laid out as a library's prediction.
  Tensor solution(int64_t sample) const;

  /// The root attributes of a library of such predictions, `physics` among them.
  const Value& attributes() const { return attributes_; }
  /// That library's inputs but `initial`, which are float64 scalars. A diffusion-reaction file does
  /// not give them, so they are the values with which the released one was made.
  const CaseInputs& parameters() const { return parameters_; }

 private:
  bool is_flow() const { return groups_.empty(); }
  void open_diffusion_reaction();
  void open_flow();
  void declare_grid(const std::array<std::string, 3>& coordinates);
  void require_shape_of(const std::string& dataset, const std::vector<int64_t>& shape) const;

  Hdf5Reader file_;
  PdebenchOptions options_;
  std::vector<std::string> groups_;  // One for each sample of a diffusion-reaction file.
  int64_t samples_ = 0;
  std::vector<int64_t> stored_;  // Frames and cells, before the strides.
  Value attributes_;
  CaseInputs parameters_;
};

}  // namespace residua
