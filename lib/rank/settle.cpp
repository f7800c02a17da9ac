#include "rank/settle.hpp"

#include <cmath>

namespace residua {
namespace {

// An estimate e' of an error e is right in size, but only roughly in direction. So it counts as
//
//     |<e, d>| <= 2 |<e', d>| + |e'| |d| / 2.
constexpr double along_margin = 2;
constexpr double across_margin = 0.5;
/// A discrepancy has no known direction, and in the worst of some dozens of cases it is about twice
/// the typical one.
constexpr double discrepancy_margin = 1.8;

/// No more work goes into a pair whose doubt is below this share of its two scores,
constexpr double tied_share = 1e-3;
/// and none into scores once the proxy's error is below this share of the runner-up's.
constexpr double score_share = 0.05;
/// A solve of this much work is worth it only while that share is above a hundredth, and so on in
/// proportion, up to a third.
constexpr double costly_work = 1.5e5;
constexpr int most_rounds = 12;

/// Larger values are cut to this, so that their squares add up.
constexpr double largest_value = 1e100;

Tensor finite_tasks(const Tensor& tasks, at::Device device) {
  Tensor flat = tasks.flatten(2).to(device);
  const auto [least, most] = flat.aminmax();
  if ((most - least < largest_value).item<bool>()) return flat;
  return flat.nan_to_num(0).clamp_(-largest_value, largest_value);
}

}  // namespace

void OrderSettler::Projections::set(const Tensor& cases, const Tensor& fields, const Tensor& gaps,
                                    const Tensor& weights) {
  const int64_t k = fields.defined() ? fields.size(1) : 0;
  if (const int64_t more = k - norms.size(1); more > 0) {
    norms = at::constant_pad_nd(norms, {0, more});
    along = at::constant_pad_nd(along, {0, 0, 0, more});
  }
  norms.index_fill_(0, cases, 0);
  along.index_fill_(0, cases, 0);
  if (k == 0) return;
  const Tensor weighted = fields * weights;
  along.narrow(1, 0, k).index_copy_(0, cases, weighted.bmm(gaps.mT()));
  norms.narrow(1, 0, k).index_copy_(0, cases, weighted.mul_(fields).sum(2).sqrt());
}

OrderSettler::OrderSettler(ProxySolver& solver, const Tensor& tasks, const Tensor& usable,
                           std::optional<double> discrepancy, at::Device device)
    : solver_(solver),
      discrepancy_(discrepancy),
      task_shape_(tasks.sizes().slice(2).vec()),
      usable_(usable.to(device)),
      weights_(solver.weights().reshape({tasks.size(0), 1, -1}).to(device)),
      tasks_(finite_tasks(tasks.unsqueeze(-1), device)),
      models_(tasks_, weights_, usable_),
      proxy_(at::full_like(weights_.squeeze(1), NAN)),
      size_(at::full({tasks.size(0)}, NAN, tasks_.options())),
      scores_(at::full(usable.sizes(), NAN, tasks_.options())),
      undirected_(at::zeros_like(size_)),
      next_work_(at::zeros_like(size_)),
      status_(tasks.size(0)) {
  for (Projections* kind : {&errors_, &input_errors_, &alternatives_}) {
    *kind = {.norms = tasks_.new_zeros({tasks.size(0), 0}),
             .along = tasks_.new_zeros({tasks.size(0), 0, tasks.size(1)})};
  }
  task_shape_.insert(task_shape_.begin(), -1);
}

void OrderSettler::settle() {
  // Until there is a proxy, the distances between the models stand for their errors.
  const Tensor cases = at::arange(tasks_.size(0), models_.medoid().options());
  const Tensor medoids = tasks_.index({cases, models_.medoid()});
  medoid_size_ = (medoids.square() * weights_.squeeze(1)).sum(1).sqrt();
  const Tensor& size = medoid_size_;
  const Tensor first = (models_.typical() / 30).clamp(1e-4 * size, 1e-2 * size);
  improve(at::where(size > 0, first, models_.typical() / 30).clamp_min(1 / largest_value));
  for (int round = 1; round < most_rounds; ++round) {
    if (!improve(needed_errors())) break;
  }
}

void OrderSettler::improve_again() { improve((own_error() / 8).maximum(1e-13 * size_)); }

bool OrderSettler::improve(const Tensor& wanted) {
  const Tensor sizes = wanted.cpu();
  const auto size = sizes.accessor<const double, 1>();
  ProxyRequest request;
  for (int64_t c = 0; c < size.size(0); ++c) {
    if (status_[c].is_last || !std::isfinite(size[c])) continue;
    request.cases.push_back(c);
    request.wanted.push_back(size[c]);
  }
  if (request.cases.empty()) return false;
  const Tensor cases = at::tensor(request.cases, models_.medoid().options());
  request.anchors =
      tasks_.index({cases, models_.medoid().index_select(0, cases)}).view(task_shape_);
  take(solver_.improve(request), request.cases);
  return true;
}

void OrderSettler::take(const Proxies& found, const std::vector<int64_t>& asked) {
  std::vector<int64_t> rows;
  std::vector<int64_t> solved;
  std::vector<double> undirected;
  std::vector<double> work;
  for (int64_t r = 0; r < std::ssize(asked); ++r) {
    ProxyStatus& status = status_[asked[r]];
    if (found.status[r].failure.empty()) {
      status = found.status[r];
      rows.push_back(r);
      solved.push_back(asked[r]);
      undirected.push_back(status.undirected_error);
      work.push_back(status.next_work);
    } else {
      status.is_last = true;
      status.failure = found.status[r].failure;
    }
  }
  if (rows.empty()) return;
  const auto options = models_.medoid().options();
  const auto part = [&](const Tensor& whole, const std::vector<int64_t>& indices) {
    if (std::ssize(indices) == whole.size(0)) return whole;
    return whole.index_select(0, at::tensor(indices, options));
  };
  const auto fields = [&](const Tensor& given) {
    if (!given.defined() || given.size(1) == 0) return Tensor();
    return part(given.unsqueeze(-1).flatten(2).to(tasks_.device()), rows);
  };
  const Tensor cases = at::tensor(solved, options);
  const Tensor weights = part(weights_, solved);
  const Tensor q = fields(found.values.unsqueeze(1));
  const Tensor gaps = part(tasks_, solved) - q;
  errors_.set(cases, fields(found.errors), gaps, weights);
  if (!discrepancy_) {
    input_errors_.set(cases, fields(found.input_errors), gaps, weights);
    alternatives_.set(cases, fields(found.alternatives), gaps, weights);
  }
  undirected_.index_copy_(0, cases, at::tensor(undirected, size_.options()));
  next_work_.index_copy_(0, cases, at::tensor(work, size_.options()));
  proxy_.index_copy_(0, cases, q.squeeze(1));
  size_.index_copy_(0, cases, (q * weights).bmm(q.mT()).view(-1).sqrt());
  // S_i = |q - y_i|^2. A matrix product might round equal rows differently, and so break a tie.
  scores_.index_copy_(0, cases, gaps.square_().mul_(weights).sum(2));
  scores_.masked_fill_(~usable_, NAN);
}

OrderSettler::Margins OrderSettler::margins(const Tensor& distances,
                                            const Differences& differences) const {
  std::vector<int64_t> per_case(distances.dim(), 1);
  per_case.front() = -1;
  const auto add_along = [&](const Tensor& doubt, const Projections& kind, double margin) {
    for (const Tensor& along : kind.along.unbind(1))
      doubt.add_(differences(along).abs_(), 2 * margin);
  };
  const Tensor unknown = across_margin * input_errors_.norms.sum(1) +
                         discrepancy_margin * discrepancy_norm() + 1e-14 * size_;
  Margins found{
      .gap = differences(scores_).abs_(),
      .reducible =
          distances * (2 * (across_margin * errors_.norms.sum(1) + undirected_)).view(per_case),
      .fixed = distances * (2 * unknown).view(per_case)};
  add_along(found.reducible, errors_, along_margin);
  add_along(found.fixed, input_errors_, along_margin);
  add_along(found.fixed, alternatives_, 1);
  return found;
}

Tensor OrderSettler::needed_errors() const {
  const int64_t models = scores_.size(1);
  const Tensor error = own_error();
  const Tensor lasting = input_errors_.norms.sum(1) + discrepancy_norm();
  // NaN, which marks what is not usable, comes last and fails every comparison.
  const auto [sorted, order] = scores_.sort(/*stable=*/std::optional(true), 1);
  const Tensor runner_up =
      sorted.select(1, 0).fmax(sorted.select(1, std::min<int64_t>(1, models - 1)));
  // The share of its error that a case may keep.
  Tensor share = (score_share * runner_up.sqrt()).maximum(lasting / 3) / error;
  if (models > 1) {
    // Once the neighbours in the order are settled, so is the order.
    const Tensor better = order.slice(1, 0, -1);
    const Tensor worse = order.slice(1, 1);
    const auto [gap, reducible, fixed] =
        margins(models_.table().flatten(1).gather(1, better * models + worse),
                [&](const Tensor& each) { return each.gather(1, better) - each.gather(1, worse); });
    const Tensor tied = tied_share * (sorted.slice(1, 0, -1) + sorted.slice(1, 1));
    const Tensor allowed = (gap - fixed).maximum(fixed / 3).maximum(tied);
    // Equal models have no order to find.
    share = share.minimum((allowed / reducible).masked_fill_(~(gap > 0), HUGE_VAL).amin(1));
  }
  const Tensor worthwhile = (next_work_ / costly_work / 100).clamp_max(1.0 / 3) * runner_up.sqrt();
  const Tensor is_open = (share < 1) & (error > worthwhile.maximum(1e-12 * size_));
  return (error * (share / 2).clamp_min(1.0 / 32)).masked_fill_(~is_open, HUGE_VAL);
}

SettledOrder OrderSettler::order() const {
  const auto [gap, reducible, fixed] = margins(
      models_.table(), [](const Tensor& each) { return each.unsqueeze(2) - each.unsqueeze(1); });
  const Tensor rounding = 1e-13 * scores_;
  fixed.add_(reducible).add_(rounding.unsqueeze(1)).add_(rounding.unsqueeze(2));
  const Tensor own = own_error();
  const Tensor lasting = input_errors_.norms.square().sum(1) + alternatives_.norms.square().sum(1) +
                         discrepancy_norm().square();
  const Tensor median = std::get<0>(scores_.nanmedian(1));
  return {.proxy = proxy_.view(task_shape_).cpu().clone(),
          .scores = scores_.cpu().clone(),
          .decided = (gap > fixed).cpu(),
          .proxy_error = (own.square() + lasting).sqrt().cpu(),
          .reducible = own.cpu(),
          .tie_tolerance = (1e-6 * size_.square()).minimum(1e-3 * median).cpu(),
          .status = status_};
}

}  // namespace residua
