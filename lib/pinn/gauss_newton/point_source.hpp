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
  /// Without a locus, in the whole place.
  PointSource(const Place& place, const std::shared_ptr<const Locus>& locus,
              const std::vector<ThinLayer>& layers);

  struct Sample : PointDensity::Sample {
    /// Where each point was before it was moved, if any was. Shape: [n, axes].
    Tensor origins{};
  };
  Sample draw(int64_t count, const RandomStream& random) const;

  /// Fixed and even. Shape: [any, axes].
  const Tensor& probes() const { return probes_; }
  /// About how much of the place its region takes.
  double share() const { return share_; }
  const Locus* locus() const { return locus_.get(); }

  PointDensity density;

 private:
  PointSource(const Place& place, std::shared_ptr<const Locus> locus,
              const std::vector<ThinLayer>& layers, bool is_mapped);

  Sample draw_in_box(int64_t count, const RandomStream& random) const;
  /// Which of those points are its own. It may move them onto an interface.
  Tensor admit(Tensor& points) const;

  Place place_;
  /// Whether points are mapped into a geometry, and not just kept if they fall there.
  bool is_mapped_;
  std::shared_ptr<const Locus> locus_;
  LayerSampler layers_;
  Tensor probes_;
  double admitted_ = 1;  ///< The share of the probes.
  double share_ = 1;
};

}  // namespace residua
