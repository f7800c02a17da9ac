#pragma once
// What the spectra of a batch's data and solutions say of the grid that they need. Tensors are on
// the CPU, and sizes are in the task's norm.

#include "solvers/tangent/periodic/rungs.hpp"

namespace residua {

/// The norms of three equal shells of a band, without the mean, and of the last one's outer half.
struct Thirds {
  double core = 0;
  double inner = 0;
  double outer = 0;
  double edge = 0;

  /// From one shell to the next, at most 1.
  double decay() const;
  /// An estimate of the error that truncation leaves.
  double tail() const;
};

struct SolutionSpectrum {
  double size = 0;
  double variation = 0;  ///< The size without the mean.
  Thirds judged{};       ///< Of the task.
  Thirds peak{};         ///< The most on the way there.
};

/// The squared norm of each case. Shapes: [cases, frames, stored, modes] -> [cases].
Tensor squared_norms(const PeriodicModel& model, const Tensor& frames);

/// Of each case of a `march`.
std::vector<SolutionSpectrum> spectra_of(const PeriodicModel& model, const Tensor& marched);

/// The data of a batch, mode by mode.
class DataSpectra {
 public:
  /// The model and the data must outlive it.
  DataSpectra(const PeriodicModel& model, const PeriodicData& data, const Rungs& rungs);

  /// The coarsest grid that holds most of each datum of a case.
  int first_grid(int64_t index) const;
  /// The norm of the stored fields at the start.
  double initial_size(int64_t index) const;
  /// Whether the sizes of a case's data suit float32.
  bool is_moderate(int64_t index) const;

  // The next two are rough, from the linear terms alone. `size` is that of the solution.

  /// How much the data beyond a grid's band would change the solution.
  double missed(int64_t index, int grid, double size) const;
  /// How much the aliasing in the data beyond a grid's band might change it. Grid -1 has no modes.
  double aliased(int64_t index, int grid, double size) const;

  /// The data, changed by as much as aliasing may have changed them: samples cannot tell a mode
  /// from its images beyond the band, whose power is extrapolated, and whose phases are unknown.
  /// Each case comes once, or in two `variants` that differ by a quarter period in each mode.
  PeriodicData perturbed(const std::vector<int64_t>& cases, int variants) const;

 private:
  /// A squared change of the solution, from the modes that each grid is the first to hold and all
  /// later ones: absolute + relative size^2. Shapes: [cases, grids + 1].
  struct Effect {
    Tensor absolute;
    Tensor relative;

    double at(int64_t index, int from, double size) const;
  };
  enum class Kind { stored_initial, other_initial, steady, column };

  void add(const Tensor& series, Kind kind, const Rungs& rungs);
  /// What the linear terms multiply the power of each mode by.
  Tensor gain(const Band& band, Kind kind) const;

  const PeriodicModel& model_;
  const PeriodicData& data_;
  Effect missed_;
  Effect aliased_;
  Tensor first_grid_;
  Tensor initial_power_;
  Tensor is_moderate_;
};

}  // namespace residua
