#include "solvers/tangent/ladder.hpp"

#include <algorithm>
#include <cmath>
#include <map>

namespace residua {
namespace {

/// One case's part of `Proxies`.
struct CaseProxy {
  Tensor value{};
  std::vector<Tensor> errors{};
  std::vector<Tensor> input_errors{};
  std::vector<Tensor> alternatives{};
  ProxyStatus status{};
};

/// What is left after a change, if each further one is theta times the one before.
double tail_of(double theta) { return theta / (1 - theta); }

class Climber {
 public:
  Climber(Ladder ladder, std::optional<int> level) : ladder_(std::move(ladder)) {
    is_on_one_grid_ = ladder_.space_order == 0 || level;
    if (is_on_one_grid_) ladder_.finest = ladder_.space_order == 0 ? 0 : *level;
    at_.level = is_on_one_grid_ ? ladder_.finest : std::min(ladder_.coarsest + 1, ladder_.finest);
  }

  const Tensor& weights() const { return ladder_.weights; }
  Tensor state() const { return ladder_.state ? ladder_.state(at_) : best_; }

  /// Throws SolveFailure.
  CaseProxy improve(double wanted, const Tensor& anchor) {
    if (!best_.defined()) best_ = anchor;
    const bool can_rise = at_.level < ladder_.finest;
    if (can_rise && grid_error_ > std::min(wanted / 2, other_errors_)) ++at_.level;
    CaseProxy proxy = first_that_solves(wanted);
    // Below the task grid, a solve costs less than scoring the models.
    while (at_.level < 0 && grid_error_ > 4 * wanted) {
      ++at_.level;
      proxy = first_that_solves(wanted);
    }
    if (!is_on_one_grid_ || ladder_.space_order == 0) {
      const Tensor& solved = solved_.at(at_).task;
      if (ladder_.input_errors) proxy.input_errors = ladder_.input_errors(at_, solved, wanted);
      if (ladder_.alternatives) {
        std::ranges::move(ladder_.alternatives(at_, solved),
                          std::back_inserter(proxy.alternatives));
      }
    }
    const bool has_more_steps = ladder_.time_order > 0 && 2 * at_.steps <= ladder_.most_steps;
    const bool gains_on_this_grid =
        (has_more_steps || (ladder_.iterates && ladder_.time_order == 0)) &&
        other_errors_ > grid_error_ / 4;
    proxy.status.is_last = at_.level == ladder_.finest && !gains_on_this_grid;
    proxy.status.refinement = std::ldexp(1, at_.level);
    proxy.status.steps = ladder_.adapts_steps ? 0 : at_.steps;
    if (ladder_.work)
      proxy.status.next_work = ladder_.work(std::min(at_.level + 1, ladder_.finest));
    return proxy;
  }

 private:
  struct Solved {
    Tensor task;
    double tolerance = 0;
  };

  double norm(const Tensor& field) const {
    return (field * ladder_.weights).reshape(-1).dot(field.reshape(-1)).sqrt().item<double>();
  }

  const Tensor& solve(Resolution at, double wanted) {
    const auto known = solved_.find(at);
    if (known != solved_.end() && known->second.tolerance <= wanted / 8) return known->second.task;
    const double tolerance = ladder_.iterates ? wanted / 32 : 0;
    const Tensor task = ladder_.solve(at, best_, tolerance);
    if (!std::isfinite(task.sum().item<double>())) {
      throw SolveFailure({.solver = "the direct solve",
                          .reason = "it blew up",
                          .step = at.steps,
                          .residual = NAN,
                          .remedy = "check the units of the inputs"});
    }
    best_ = task;
    return (solved_[at] = {task, tolerance}).task;
  }

  /// The solution with these steps, or with the first multiple of them that succeeds.
  const Tensor& solve_or_double(Resolution& at, double wanted) {
    for (int tries = 1;; ++tries, at.steps *= 2) {
      try {
        return solve(at, wanted);
      } catch (const SolveFailure&) {
        if (at.steps == 0 || tries == 8 || 2 * at.steps > ladder_.most_steps) throw;
      }
    }
  }

  CaseProxy first_that_solves(double wanted) {
    for (int tries = 1;; ++tries, ++at_.level) {
      try {
        return on_this_grid(wanted);
      } catch (const SolveFailure&) {
        if (at_.level == ladder_.finest || (at_.level > 0 && tries > 1)) throw;
      }
    }
  }

  /// Doubles the steps on a grid until their error, which it returns, is small enough.
  Tensor choose_steps(Resolution& at, double wanted) {
    at.steps = std::max({ladder_.fewest_steps(at.level), probed_steps_ / 2, int64_t{1}});
    const double tail = std::max(tail_of(std::exp2(0.5 - ladder_.time_order)), 0.25);
    Tensor before = solve_or_double(at, wanted);
    while (true) {
      at.steps *= 2;
      const Tensor& after = solve_or_double(at, wanted);
      Tensor error = tail * (after - before);
      probed_steps_ = at.steps;
      if (norm(error) <= wanted / 2 || 2 * at.steps > ladder_.most_steps) return error;
      before = after;
    }
  }

  CaseProxy on_this_grid(double wanted) {
    const bool compares_grids =
        !is_on_one_grid_ && (!ladder_.is_limited_by_inputs || at_.level != ladder_.finest);
    const bool has_coarser = ladder_.space_order > 0 && at_.level > ladder_.coarsest;
    CaseProxy proxy;
    // The steps are chosen on the coarser grid, where that is cheap.
    Resolution coarse{.level = at_.level - (has_coarser ? 1 : 0)};
    if (ladder_.time_order > 0) {
      const Tensor error = choose_steps(coarse, wanted);
      at_.steps = std::max(coarse.steps, ladder_.fewest_steps(at_.level));
      const double ratio = static_cast<double>(coarse.steps) / static_cast<double>(at_.steps);
      proxy.errors.push_back(error * std::pow(ratio, ladder_.time_order / 2));
    }
    if (compares_grids && has_coarser) by_level_[coarse.level] = solve(coarse, wanted);
    proxy.value = by_level_[at_.level] = solve_or_double(at_, wanted);
    proxy.status.undirected_error = solved_.at(at_).tolerance;
    other_errors_ = total_of(proxy);
    // With one grid alone, nothing is known of its error.
    if (compares_grids) has_coarser ? compare_grids(proxy) : proxy.errors.push_back(proxy.value);
    if (compares_grids && ladder_.hidden_errors) {
      std::ranges::move(ladder_.hidden_errors(at_), std::back_inserter(proxy.errors));
    }
    grid_error_ = total_of(proxy) - other_errors_;
    return proxy;
  }

  double total_of(const CaseProxy& proxy) const {
    double sum = proxy.status.undirected_error;
    for (const Tensor& error : proxy.errors) sum += norm(error);
    return sum;
  }

  /// Adds the grid's error. Where three grids show the scheme's order, it extrapolates.
  void compare_grids(CaseProxy& proxy) const {
    const int level = at_.level;
    const Tensor change = proxy.value - by_level_.at(level - 1);
    const double expected = std::exp2(-ladder_.space_order);
    double theta = std::min(std::sqrt(expected), 2 * expected);
    Tensor to_task_grid;  // From the proxy to the task grid's own solution.
    if (by_level_.contains(level - 2)) {
      const Tensor before = by_level_.at(level - 1) - by_level_.at(level - 2);
      const Tensor deviation = change.sub(before, expected);
      const double size = norm(change);
      if (ladder_.space_order >= 2 && norm(deviation) < size / 3) {
        const Tensor correction = tail_of(expected) * change;
        proxy.value = proxy.value + correction;
        proxy.errors.push_back(tail_of(expected) * deviation);
        proxy.status.undirected_error += tail_of(expected) * size / 32;
        to_task_grid = correction * -std::pow(expected, -level);
        theta = 0;
      } else if (size > 0) {
        theta = std::clamp(1.25 * size / norm(before), std::min(2 * expected, 0.5), 0.75);
      }
    }
    if (theta > 0) proxy.errors.push_back(tail_of(theta) * change);
    if (level > 0 && by_level_.contains(0)) to_task_grid = by_level_.at(0) - proxy.value;
    if (ladder_.may_be_exact && to_task_grid.defined()) proxy.alternatives.push_back(to_task_grid);
  }

  Ladder ladder_;
  bool is_on_one_grid_ = false;
  Resolution at_;
  int64_t probed_steps_ = 0;
  std::map<Resolution, Solved> solved_;
  std::map<int, Tensor> by_level_;
  Tensor best_;  // The last solution, or at first the anchor.
  double grid_error_ = 0;
  double other_errors_ = 0;
};

/// Each case's fields, padded with zeros. Shape: [R, k, task], or undefined if there is none.
Tensor gather_fields(const std::vector<CaseProxy>& found, std::vector<Tensor> CaseProxy::* kind,
                     const Tensor& values) {
  int64_t most = 0;
  for (const CaseProxy& each : found) most = std::max(most, std::ssize(each.*kind));
  if (most == 0) return {};
  const Tensor zero = at::zeros({}, values.options()).expand(values[0].sizes());
  std::vector<Tensor> fields;
  for (const CaseProxy& each : found) {
    fields.insert(fields.end(), (each.*kind).begin(), (each.*kind).end());
    fields.resize(fields.size() + most - (each.*kind).size(), zero);
  }
  return at::stack(fields).unflatten(0, {-1, most});
}

class LadderSolver final : public ProxySolver {
 public:
  LadderSolver(std::vector<Ladder> ladders, std::function<Tensor(const Tensor&)> tasks,
               const ProxyOptions& options)
      : tasks_(std::move(tasks)) {
    for (Ladder& ladder : ladders) climbers_.emplace_back(std::move(ladder), options.level);
  }

  Tensor tasks(const Tensor& predictions) const override { return tasks_(predictions); }

  Tensor weights() const override {
    std::vector<Tensor> each;
    each.reserve(climbers_.size());
    for (const Climber& climber : climbers_) each.push_back(climber.weights());
    return at::stack(each);
  }

  Proxies improve(const ProxyRequest& request) override {
    const Tensor anchors = request.anchors.cpu();
    std::vector<CaseProxy> found;
    Proxies all;
    std::vector<Tensor> values;
    for (int64_t r = 0; r < std::ssize(request.cases); ++r) {
      try {
        found.push_back(climbers_[request.cases[r]].improve(request.wanted[r], anchors[r]));
      } catch (const SolveFailure& failure) {
        found.push_back({.value = anchors[r], .status = {.failure = failure.what()}});
      }
      values.push_back(found.back().value);
      all.status.push_back(found.back().status);
    }
    all.values = at::stack(values);
    all.errors = gather_fields(found, &CaseProxy::errors, all.values);
    all.input_errors = gather_fields(found, &CaseProxy::input_errors, all.values);
    all.alternatives = gather_fields(found, &CaseProxy::alternatives, all.values);
    return all;
  }

  Tensor state(int64_t index) override { return climbers_[index].state(); }

 private:
  std::vector<Climber> climbers_;
  std::function<Tensor(const Tensor&)> tasks_;
};

}  // namespace

std::unique_ptr<ProxySolver> climb(std::vector<Ladder> ladders,
                                   std::function<Tensor(const Tensor& predictions)> tasks,
                                   const ProxyOptions& options) {
  return std::make_unique<LadderSolver>(std::move(ladders), std::move(tasks), options);
}

}  // namespace residua
