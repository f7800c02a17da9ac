#pragma once

#include <memory>

#include "equation/regions.hpp"
#include "equation/thin_layers.hpp"
#include "pinn/gauss_newton/point_density.hpp"

namespace residua {

/// The points of a family: drawn from an adaptive density, gathered around thin layers, and kept to
/// the family's region or interface. Tensors are float64 on the CPU.
class PointSource {
 public:
  /// Without a locus, in the whole box of `axes`.
  PointSource(const std::vector<Axis>& axes, const std::vector<Side>& sides,
              std::shared_ptr<const Locus> locus, const std::vector<ThinLayer>& layers);

  struct Sample : PointDensity::Sample {
    /// Where each point was before it was moved, if any was. Shape: [n, axes].
    Tensor origins{};
  };
  Sample draw(int64_t count, const RandomStream& random) const;

  /// Fixed and even. Shape: [any, axes].
  const Tensor& probes() const { return probes_; }
  /// About how much of the box of `axes` its region takes.
  double share() const { return share_; }
  const Locus* locus() const { return locus_.get(); }

  PointDensity density;

 private:
  Sample draw_in_box(int64_t count, const RandomStream& random) const;

  std::shared_ptr<const Locus> locus_;
  LayerSampler layers_;
  Tensor probes_;
  double admitted_ = 1;  ///< The share of the probes.
  double share_ = 1;
};

}  // namespace residua
