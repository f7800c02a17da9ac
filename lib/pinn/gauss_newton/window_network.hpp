#pragma once
// The network of one window, and the changes to it that leave its function as it is. Parameters
// are float64, on the CPU.

#include <optional>
#include <vector>

#include "core/state.hpp"
#include "pinn/trained_window.hpp"

namespace residua {

/// The networks that a run uses: the user's own, or else a layer of sines, which brings in any
/// frequency, under layers of tanh, which sharpen fronts. They differ in width alone.
class NetworkFamily {
 public:
  /// `depth` counts the hidden layers, unless there is a `model`.
  NetworkFamily(const Problem& problem, std::optional<Network> model, int64_t depth,
                std::shared_ptr<const Structure> structure = no_structure());
  /// Those that are worth a trial. The last is the one to take without a trial.
  static std::vector<NetworkFamily> candidates(const Problem& problem,
                                               const std::optional<Network>& model);

  const Structure& structure() const { return *structure_; }
  bool can_grow() const { return !model_; }
  /// The width at which a run starts.
  int64_t first_width() const;
  int64_t width_of(const TrainedWindow& window) const;
  /// The parameters of the network of a width.
  int64_t size(int64_t width) const;

  /// An untrained network for a part of the problem, near the offsets of its scales. Its
  /// frequencies in time are those of an interval `stretch` times as long.
  TrainedWindow fresh(const Problem& part, OutputScales scales, int64_t width, double stretch,
                      const RandomStream& random) const;
  /// With more units in each layer, which nothing reads yet.
  TrainedWindow widened(const TrainedWindow& window, int64_t width,
                        const RandomStream& random) const;

  /// Another problem's window on this family's axes, with its first axis as it was. It has no
  /// parameters yet, since its unknowns may be others.
  TrainedWindow in_place_of(const TrainedWindow& window) const;

  static State describe(const TrainedWindow& window);
  TrainedWindow restored(const State& described) const;

 private:
  int64_t output_count() const;
  Network network(int64_t width) const;

  std::vector<InputAxis> axes_;
  int64_t fields_;
  std::vector<std::string> unknowns_;
  std::optional<Network> model_;
  int64_t depth_;
  std::shared_ptr<const Structure> structure_;
};

/// Under `windows/N`, all that it takes to evaluate them.
State describe_windows(const std::vector<TrainedWindow>& windows);
std::vector<TrainedWindow> restored_windows(const Problem& problem,
                                            const std::optional<Network>& model,
                                            const State& state);

/// The same function of time, for another interval, which becomes [-1, 1] at the network's input.
/// A network whose first layer has no bias keeps its centre.
TrainedWindow over_interval(const TrainedWindow& window, double start, double end);

/// The function's course over a `share` of [start, end], slowed down to fill it.
TrainedWindow slowed(const TrainedWindow& window, double start, double end, double share);

/// The same fields, from outputs of other scales.
TrainedWindow with_scales(const TrainedWindow& window, const OutputScales& scales);

/// The same fields, with the outputs that give stiff fields' derivatives scaled to those. Errors of
/// about `noise` times a field's size are not taken for variation.
TrainedWindow with_measured_gradients(const TrainedWindow& window, const Problem& problem,
                                      double noise);

/// The mean and the standard deviation of each field, before any transform, over the window.
OutputScales measured_scales(const TrainedWindow& window, const Problem& problem);

}  // namespace residua
