#include "jobs/ranking/proxy_scorer.hpp"

#include "jobs/ranking/grid_change.hpp"
#include "jobs/ranking/stored_units.hpp"

namespace residua {

ProxyScorer::ProxyScorer(const Library& library, const Tensor& proxies) : library_(library) {
  const Tensor flat = proxies.reshape({proxies.size(0), -1});
  ranked_ = flat.isfinite().all(1).nonzero().flatten();
  if (ranked_.numel() == 0) return;
  const std::vector<LibraryCase> cases = library.read_inputs(library.all_cases());
  std::vector<CaseInputs> inputs;
  for (const double index : read_back(ranked_)) {
    inputs.push_back(cases[static_cast<std::size_t>(index)].inputs);
  }
  solver_ = library.family().proxy_solver(inputs, {.level = library.level()});
  proxies_ = flat.index_select(0, ranked_);
  weights_ = solver_->weights().reshape(proxies_.sizes());
}

Tensor ProxyScorer::as_candidate(const StoredArray& predictions, const StatedAxes& stated) const {
  std::vector<int64_t> shape = library_.prediction_shape().vec();
  shape.insert(shape.begin(), library_.all_cases().count);
  AxisNames axes = library_.prediction_axes();
  axes.insert(axes.begin(), "case");
  const bool has_lone_field = axes.back() == "field" && shape.back() == 1;
  if (has_lone_field) axes.pop_back();
  const ArrangedArray array(predictions, stated, axes, {});
  Tensor values = array.read(0, array.shape().front());
  if (has_lone_field) values = values.unsqueeze(-1);

  const bool takes_last = library_.has_time() && !library_.compares_trajectories();
  if (takes_last) values = values.slice(1, -1);
  values = read_truth_units(Settings(library_.settings())).to_physical(values);
  const std::size_t leading = library_.has_time() ? 2 : 1;
  const std::vector<int64_t> from = values.sizes().slice(leading).vec();
  const std::vector<int64_t> to = at::IntArrayRef(shape).slice(leading).vec();
  if (from != to && is_other_resolution(from, to, library_.space_axes()) &&
      coarser_of(from, to) == to) {
    values = GridChange(library_.settings(), from, to)(values);
  }
  std::vector<int64_t> found = values.sizes().vec();
  if (takes_last) found[1] = shape[1];
  if (found == shape) return values.expand(shape);
  throw predictions.error(std::format("shape is {}, but the ranked models have {}",
                                      describe(predictions.shape), describe(shape)),
                          "predict the same cases, on that grid or a finer one");
}

Tensor ProxyScorer::operator()(const StoredArray& predictions, const StatedAxes& axes) const {
  Tensor values = as_candidate(predictions, axes);
  Tensor scores = at::full({values.size(0)}, NAN, at::kDouble);
  if (!solver_) return scores;
  if (ranked_.numel() < values.size(0)) values = values.index_select(0, ranked_);
  const Tensor gaps = solver_->tasks(values.unsqueeze(1)).reshape(proxies_.sizes()) - proxies_;
  const Tensor found = gaps.square().mul_(weights_).sum(1);
  return scores.index_copy_(0, ranked_, found.masked_fill(found.isinf(), NAN));
}

}  // namespace residua
