#include "solvers/tangent/two_field/runge_kutta.hpp"

#include <array>
#include <cmath>
#include <format>

namespace residua {
namespace {

/// RK4 is stable on the left half of a disc of this radius.
constexpr double stability_radius = 2.6;

double top_u(const Tensor& frame) { return frame.select(-1, 0).abs().max().item<double>(); }

class RungeKuttaMap final : public FrameMap {
 public:
  RungeKuttaMap(TwoFieldSystem system, double interval, int64_t substeps)
      : system_(std::move(system)),
        substeps_(substeps),
        step_(interval / static_cast<double>(substeps)) {}

  Tensor lift(const Tensor& frames) const override { return frames; }

  Tensor advance(const Tensor& w) override { return integrate(at::stack({w}))[0]; }

  Linearisation linearise(const Tensor& w, const Tensor& z) override {
    if (const double courant = step_ * system_.stiffness(top_u(w)); !(courant < stability_radius)) {
      throw unstable_anchor(std::format("|u| = {:.3g}", top_u(w)), substeps_,
                            courant / stability_radius);
    }
    const Tensor both = integrate(at::stack({w, z}));
    return {.value = both[0], .tangent = both[1]};
  }

 private:
  /// One frame interval, in place. The tangent takes the same stages, each linearised at its own
  /// state. Shapes: [1 or 2, frame] -> the same.
  Tensor integrate(const Tensor& frames) const {
    constexpr std::array<double, 4> reach = {0.5, 0.5, 1, 0};
    constexpr std::array<double, 4> weight = {1.0 / 6, 1.0 / 3, 1.0 / 3, 1.0 / 6};
    Tensor result = frames.contiguous();
    const std::span<double> w = frame_entries(result);
    std::vector<double> start(w.size()), stage(w.size()), slope(w.size());
    for (int64_t step = 0; step < substeps_; ++step) {
      std::ranges::copy(w, start.begin());
      for (std::size_t s = 0; s < 4; ++s) {
        rates(s == 0 ? start : stage, slope);
        const double to_stage = step_ * reach[s];
        const double to_end = step_ * weight[s];
        for (std::size_t p = 0; p < w.size(); ++p) {
          stage[p] = start[p] + to_stage * slope[p];
          w[p] += to_end * slope[p];
        }
      }
    }
    return result;
  }

  /// g(w), followed by J(w) z if `in` holds a z after w.
  void rates(std::span<const double> in, std::span<double> out) const {
    const auto n = static_cast<std::size_t>(2 * system_.cells.count());
    system_.rate(in.first(n), out.first(n));
    if (in.size() > n) system_.linearised(0, 1, in.first(n), in.last(n), out.last(n));
  }

  TwoFieldSystem system_;
  int64_t substeps_;
  double step_;
};

}  // namespace

ExplicitScheme two_field_runge_kutta(const TwoFieldSystem& system, double interval) {
  return {
      .map = [=](int64_t n) { return std::make_unique<RungeKuttaMap>(system, interval, n); },
      .courant = [=](const Tensor& w) { return interval * system.stiffness(top_u(w)); },
      .limit = stability_radius,
      .formula = "h times the fastest rate of diffusion and reaction",
      .subject = std::format("this initial state with diffusions of {:.3g} and {:.3g}, on {}",
                             system.diffusion_u, system.diffusion_v, system.cells.description())};
}

}  // namespace residua
