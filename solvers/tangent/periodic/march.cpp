#include "solvers/tangent/periodic/march.hpp"

#include <ATen/core/LegacyTypeDispatch.h>

#include <algorithm>

#include "core/device.hpp"
#include "core/workspace.hpp"
#include "solvers/integrators/exponential_steps.hpp"

namespace residua {
namespace {

/// The points of all the cases that are stepped together.
constexpr int64_t points_in_cache = 1 << 16;
constexpr int64_t points_on_gpu = 1 << 23;

constexpr int64_t glances = 8;
constexpr int64_t steps_between_symmetries = 8;
constexpr int64_t steps_between_waits = 1024;

Tensor march_together(const PeriodicModel& model, const PeriodicData& data, const MarchPlan& plan,
                      const ModeSymbols& symbols, const ExponentialWeights& weights,
                      CaseSpan cases) {
  const BandTransform transform(plan.band, plan.points, cases, plan.real);
  PeriodicRates rates(model.form(), symbols, data, transform);
  const ExponentialSteps step(weights, transform);
  const auto time_at = [&](int64_t n) { return model.time().start + weights.h * n; };

  Modes w;
  for (const Tensor& series : data.initial) {
    w.push_back(transform.flat_modes(in_band(series, plan.band)));
  }
  w = ModeOperator(symbols.projection, transform)(w);

  const Tensor zero = at::zeros_like(w.front());
  const bool stores_constrained = std::ranges::max(model.stored()) >= std::ssize(w);
  std::vector<Tensor> kept;
  const auto keep = [&](const Modes& fields) {
    for (const int64_t unknown : model.stored()) {
      const bool is_there = unknown < std::ssize(fields) && fields[unknown].defined();
      kept.push_back(transform.by_case(is_there ? fields[unknown] : zero));
    }
  };
  const auto keep_frame = [&](int64_t n) {
    keep(stores_constrained ? rates.unknowns(time_at(n), w) : w);
  };

  Modes peaks(w.size(), zero);
  const int64_t frame_steps = plan.steps / (plan.keeps_all_frames ? model.time().intervals() : 1);
  bool is_alive = true;
  if (plan.keeps_all_frames) keep_frame(0);
  for (int64_t n = 1; n <= plan.steps; ++n) {
    if (is_alive) w = step(rates, time_at(n - 1), w);
    if (n % steps_between_symmetries == 0) {
      for (const Tensor& field : w) transform.make_real(field);
    }
    if ((plan.steps - n) % std::max<int64_t>(plan.steps / glances, 1) == 0) {
      for (std::size_t c = 0; c < w.size(); ++c) {
        peaks[c] =
            at::view_as_complex(at::view_as_real(w[c]).abs().maximum(at::view_as_real(peaks[c])));
      }
    }
    if (n % frame_steps == 0) keep_frame(n);
    if (is_alive && n % steps_between_waits == 0) {
      const Tensor sums = transform.by_case(w[std::ranges::min(model.stored())]).flatten(1).sum(1);
      is_alive = sums.isfinite().any().item<bool>();
    }
  }
  keep(peaks);
  return at::stack(kept, 1).unflatten(1, {-1, std::ssize(model.stored())});
}

}  // namespace

Tensor march(const PeriodicModel& model, const PeriodicData& data, const MarchPlan& plan) {
  const at::AutoDispatchBelowADInplaceOrView without_autograd;
  const FlushDenormals flush;
  const int64_t cases = data.numbers.size(0);
  if (const int64_t fewest = BandTransform::fewest_cases(plan.points); cases < fewest) {
    std::vector<int64_t> repeated(fewest);
    for (int64_t c = 0; c < std::ssize(repeated); ++c) repeated[c] = c % cases;
    return march(model, select_cases(data, repeated), plan).narrow(0, 0, cases);
  }

  const ModeSymbols symbols(model.form(), plan.band, data.numbers);
  ModeMatrix linear = symbols.linear;
  for (int c = 0; plan.damping > 0 && c < linear.rows(); ++c) {
    linear.add(c, c, -plan.damping * share_of_band(plan.band, plan.band).pow(4));
  }
  const ExponentialWeights weights(linear, model.time().duration / plan.steps);
  PeriodicData near = data;
  for (std::vector<Tensor>* list : {&near.initial, &near.steady}) {
    for (Tensor& series : *list) series = in_band(series, plan.band);
  }
  const Workspace workspace;
  const Workspace::Use use(workspace);
  const int64_t room = plan.real.device().is_cpu() ? points_in_cache : points_on_gpu;
  const int64_t together = std::max<int64_t>(1, room / c10::multiply_integers(plan.points));
  const int64_t parts = (cases + together - 1) / together;
  std::vector<Tensor> results;
  for (int64_t part = 0; part < parts; ++part) {
    const int64_t first = cases * part / parts;
    const CaseSpan span{.first = first, .count = cases * (part + 1) / parts - first};
    results.push_back(march_together(model, near, plan, symbols, weights, span));
  }
  return at::cat(results).cpu().to(at::kComplexDouble);
}

PeriodicData select_cases(PeriodicData data, const std::vector<int64_t>& cases) {
  const Tensor indices = at::tensor(cases, at::kLong);
  data.numbers = data.numbers.index_select(0, indices);
  for (std::vector<Tensor>* list : {&data.initial, &data.steady, &data.columns}) {
    for (Tensor& series : *list) {
      if (series.defined() && series.size(0) > 1) series = series.index_select(0, indices);
    }
  }
  return data;
}

}  // namespace residua
