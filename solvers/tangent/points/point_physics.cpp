#include "solvers/tangent/points/point_physics.hpp"

#include <algorithm>

#include "equation/domain.hpp"
#include "equation/program.hpp"

namespace residua {
namespace {

constexpr double corrected_share = 1e-4;

class PointPhysics final : public Physics {
 public:
  explicit PointPhysics(PointCase posed) : case_(std::move(posed)) {}

  Tensor lift(const Tensor& prediction) const override {
    return case_.centred(is_final_only() ? at::cat({prediction, prediction}) : prediction);
  }
  Tensor task(const Tensor& state) const override { return case_.task(state); }
  Tensor weights() const override { return case_.weights(); }
  Tensor frame_weights() const override { return case_.frame_weights(); }
  bool is_affine() const override { return true; }

  Tensor correction(const Tensor& state) const override {
    if (!solution_.defined()) solution_ = case_.solve_to(corrected_share).state;
    return solution_ - state;
  }

  Tensor defect(const Tensor& state) const override {
    if (is_final_only()) return at::stack({at::zeros_like(state[0]), -correction(state)[1]});
    const Problem& problem = case_.problem();
    const int64_t n = case_.cloud().size();
    const Tensor fields = state.reshape({-1, n, std::ssize(case_.layout().stored)});
    Tensor points = case_.cloud().points();
    if (problem.has_time()) points = points_at_times(at::tensor(case_.times()), points);

    // Each equation fills a field's rows, and where conditions hold they take their place.
    const Tensor rows = at::zeros_like(fields).view({points.size(0), -1});
    const Tensor is_replaced = at::zeros({points.size(0)}, at::kBool);
    const Tensor conditions = at::zeros({points.size(0)}, at::kDouble);
    for (int64_t e = 0; const Family& family : problem.families) {
      const Program program({family.residual}, problem.parameters);
      std::vector<Tensor> values;
      for (const Derivative& d : program.derivatives()) values.push_back(derivative_of(d, fields));
      const Tensor residual = program(points, values).front();
      if (family.role == Role::equation) {
        rows.select(1, e++).copy_(residual);
        continue;
      }
      const Tensor holds = holds_at(family, problem, points);
      conditions.add_(at::where(holds, residual.square(), 0));
      is_replaced.logical_or_(holds);
    }
    rows.masked_fill_(is_replaced.unsqueeze(1), 0).select(1, 0).add_(conditions.sqrt());
    return rows.view(state.sizes());
  }

  double energy(const Tensor& defect) const override {
    const Tensor rows = defect.square() * frame_weights();
    const std::optional<Timeline>& time = case_.layout().time;
    if (!time) return rows.sum().item<double>();
    return (rows[0].sum() + time->spacing() * rows.slice(0, 1).sum()).item<double>();
  }

 private:
  bool is_final_only() const { return case_.layout().time && case_.layout().time->is_final_only(); }

  Tensor rate_of(const Tensor& frames) const {
    const std::optional<at::Scalar> spacing = case_.layout().time->spacing();
    return at::gradient(frames, spacing, /*dim=*/std::optional<int64_t>(0), /*edge_order=*/1)[0];
  }

  /// Shapes: [frames, n, stored] -> [frames n].
  Tensor derivative_of(const Derivative& d, const Tensor& fields) const {
    const std::vector<Derivative>& stored = case_.layout().stored;
    Tensor values =
        fields.select(2, std::ranges::find(stored, Derivative{d.field}) - stored.begin());
    const int first = case_.layout().time ? 1 : 0;
    for (int axis = 0; axis < std::ssize(case_.problem().axes); ++axis) {
      for (int k = 0; k < d.orders.at(axis); ++k) {
        values = axis < first ? rate_of(values) : case_.cloud().slope(values, axis - first);
      }
    }
    return values.flatten();
  }

  mutable PointCase case_;
  mutable Tensor solution_;
};

}  // namespace

std::unique_ptr<Physics> point_physics(PointCase posed) {
  return std::make_unique<PointPhysics>(std::move(posed));
}

}  // namespace residua
