#include "jobs/training/review.hpp"

#include <format>

#include "core/error.hpp"
#include "equation/conditions.hpp"
#include "equation/free_constants.hpp"
#include "equation/parser.hpp"
#include "equation/solvability.hpp"

namespace residua {

Review review_problem(const Problem& problem, double tolerance) {
  Review review{.warnings = omissions(problem)};
  if (auto imbalance = flux_imbalance(problem)) review.warnings.push_back(std::move(*imbalance));
  if (is_solved_by_zero(problem)) {
    review.warnings.push_back(std::format(
        "zero satisfies every equation and condition, so training may find only that\n  fix: {}",
        remedy_for_zero));
  }
  if (const std::vector<std::string> free = fields_with_free_constants(problem); !free.empty()) {
    review.free_constants =
        std::format("{}: determined only up to a constant{}, and scored without it", join(free),
                    problem.has_time() ? " at each time" : "");
  }
  if (problem.exact.empty()) return review;
  const auto pass_over = [&](const std::string& cause) {
    review.warnings.push_back("[exact] is not verified. In one of its derivatives: " + cause +
                              "\n  fix: simplify it");
  };
  try {
    review.exact = try_exact(problem);
  } catch (const ExpressionError& failure) {
    pass_over(failure.what());
  } catch (const std::domain_error& failure) {
    pass_over(failure.what());
  }

  if (const std::vector<std::string> faults = review.exact.faults(tolerance); !faults.empty()) {
    review.failure = join(faults, "\n       ") +
                     "\n  fix: check the signs and constants of the residual and of [exact]; a "
                     "residual a - b stands for a = b";
    return review;
  }
  for (const std::string& slight : review.exact.faults(exact_rounding)) {
    review.warnings.push_back(slight +
                              "\n  fix: none, if a constant is rounded or a series is cut short; "
                              "the error that `train` reports is then no more exact");
  }
  return review;
}

}  // namespace residua
