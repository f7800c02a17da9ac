#include "equation/exact.hpp"

#include <algorithm>
#include <cmath>
#include <format>

#include "equation/conditions.hpp"
#include "equation/parser.hpp"
#include "equation/place.hpp"
#include "equation/printer.hpp"
#include "equation/probe.hpp"
#include "equation/regions.hpp"

namespace residua {
namespace {

/// A problem's residuals at its exact solution.
class ExactResiduals {
 public:
  explicit ExactResiduals(const Problem& problem) : problem_(problem) {
    for (const Family& family : problem.families) {
      if (family.role != Role::data) families_.push_back(family);
    }
    for (Family& family : imposed_conditions(problem)) {
      family.name = "transform_" + family.name;
      families_.push_back(std::move(family));
    }
    for (const Family& family : families_) {
      for (const Derivative& d : family.residual.derivatives()) {
        if (!exact_.contains(d)) exact_[d] = differentiate(problem.exact[d.field], d.orders);
      }
    }
  }

  const std::vector<Family>& families() const { return families_; }

  /// Shape: [n].
  Tensor on(const Family& family, const Expression& expression,
            const Parameters& parameters) const {
    return values_at(expression, parameters, probe_points(family, problem_),
                     [&](const Derivative& d, const Tensor& points) {
                       return values_at(exact_.at(d), parameters, points);
                     });
  }

  /// The size of the terms d dr/dd. On a side all may vanish, so those in the domain count too.
  double size(const Family& family, const Parameters& parameters) const {
    double sum = 0;
    for (const Derivative& d : family.residual.derivatives()) {
      const Expression term = Expression::of(d) * family.residual.partial(d);
      sum += std::max(root_mean_square(on(family, term, parameters)),
                      root_mean_square(on({}, term, parameters)));
    }
    return std::max(sum, root_mean_square(on(family, family.residual, parameters)));
  }

  Mismatch mismatch(const Family& family, const Parameters& parameters) const {
    const Tensor r = on(family, family.residual, parameters);
    const auto worst = r.abs().nan_to_num(INFINITY, INFINITY).argmax().item<int64_t>();
    const double missed = root_mean_square(r);
    Mismatch found{.name = family.name,
                   .share = std::isfinite(r[worst].item<double>())
                                ? share_of(missed, size(family, parameters))
                                : NAN,
                   .worst_at = written_point(probe_points(family, problem_)[worst], problem_)};
    // A condition may hold at one point alone, where a small term can match a small miss by chance.
    const double least = family.role == Role::equation ? exact_rounding : exact_tolerance;
    if (!(found.share > least)) return found;
    for (const Expression& term : family.residual.terms()) {
      if (root_mean_square(r - 2 * on(family, term, parameters)) > 1e-4 * missed) continue;
      // Of two terms either will do. The one that is added to a field is the likelier slip.
      const std::string text = written(term, problem_);
      if (text.size() > found.flipped.size()) found.flipped = text;
    }
    return found;
  }

 private:
  const Problem& problem_;
  std::vector<Family> families_;
  std::map<Derivative, Expression> exact_;
};

/// The values of `free` that bring the residuals nearest to zero, by Gauss-Newton steps in their
/// free numbers z, so that the bounds hold.
Parameters fit(const ExactResiduals& residuals, const Parameters& given,
               const std::vector<LearnedParameter>& free) {
  constexpr int max_steps = 40;
  constexpr double nudge = 1e-6;
  const int64_t count = std::ssize(free);
  const auto parameters_at = [&](const Tensor& z) {
    Parameters parameters = given;
    for (int64_t j = 0; j < count; ++j) {
      parameters[free[j].name] = free[j].value_at(z[j].item<double>());
    }
    return parameters;
  };
  const Tensor identity = at::eye(count, at::kDouble);
  const Tensor z = at::zeros({count}, at::kDouble);
  for (int step = 0; step < max_steps && count > 0; ++step) {
    const Tensor gradient = at::zeros_like(z);
    const Tensor normal = at::zeros_like(identity);
    for (const Family& family : residuals.families()) {
      const double size = residuals.size(family, parameters_at(z));
      if (!learned_in(family.residual, free) || size == 0) continue;
      const auto scaled = [&](const Tensor& where) {
        return residuals.on(family, family.residual, parameters_at(where)) / size;
      };
      const Tensor r = scaled(z).nan_to_num(0, 0, 0);
      std::vector<Tensor> rows(count);
      for (int64_t j = 0; j < count; ++j) rows[j] = (scaled(z + nudge * identity[j]) - r) / nudge;
      const Tensor jacobian = at::stack(rows).nan_to_num(0, 0, 0);
      gradient.addmv_(jacobian, r);
      normal.addmm_(jacobian, jacobian.t());
    }
    const Tensor damped = normal + (1e-10 * normal.diagonal() + 1e-100).diag();
    const Tensor move = std::get<0>(at::linalg_solve_ex(damped, gradient)).nan_to_num(0, 0, 0);
    z.sub_(move.clamp(-1, 1));
    if (move.abs().max().item<double>() < 1e-13) break;
  }
  return parameters_at(z);
}

}  // namespace

std::vector<std::string> ExactTrial::faults(double tolerance) const {
  std::vector<std::string> found;
  for (const Mismatch& mismatch : mismatches) {
    if (mismatch.share <= tolerance && mismatch.flipped.empty()) continue;
    std::string text = std::isnan(mismatch.share)
                           ? std::format("with [exact], `{}` is not a finite number", mismatch.name)
                           : std::format("[exact] misses `{}` by {:.2g} of its terms' size",
                                         mismatch.name, mismatch.share);
    if (!mismatch.worst_at.empty()) text += ", worst at " + mismatch.worst_at;
    if (!mismatch.flipped.empty()) {
      text += std::format("; it would hold with the other sign on `{:.100}`", mismatch.flipped);
    }
    found.push_back(std::move(text));
  }
  return found;
}

ExactTrial try_exact(const Problem& problem) {
  std::vector<LearnedParameter> free = problem.learned;
  std::erase_if(free, [&](const LearnedParameter& parameter) {
    return std::ranges::any_of(problem.exact, [&](const Expression& field) {
      return learned_in(field, {parameter}) != nullptr;
    });
  });
  const ExactResiduals residuals(problem);
  const Parameters parameters = fit(residuals, problem.parameters, free);

  ExactTrial trial;
  for (const LearnedParameter& each : free) trial.fitted[each.name] = parameters.at(each.name);
  for (const Family& family : residuals.families()) {
    trial.mismatches.push_back(residuals.mismatch(family, parameters));
  }
  for (int axis = 0; axis < std::ssize(problem.axes); ++axis) {
    if (!problem.axes[axis].periodic) continue;
    Mismatch ends{.name = "periodic_" + problem.axes[axis].name};
    for (const Expression& field : problem.exact) {
      ends.share = std::max(ends.share, gap_between_ends(field, problem, axis));
      // An even function, such as x^2 on [-1, 1], shows its kink in the slope alone. Where two
      // materials meet, it should have one.
      if (has_flux_gap(problem, axis)) continue;
      ends.share =
          std::max(ends.share, gap_between_ends(differentiate(field, axis), problem, axis));
    }
    trial.mismatches.push_back(std::move(ends));
  }
  return trial;
}

}  // namespace residua
