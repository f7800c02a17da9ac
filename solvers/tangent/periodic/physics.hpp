#pragma once

#include <functional>
#include <map>
#include <mutex>

#include "solvers/tangent/periodic/model.hpp"

namespace residua {

/// A problem in time on a periodic box, for all the cases of a library: a built-in physics, or a
/// problem file. It serves any number of threads.
class PeriodicPhysics {
 public:
  /// A case's problem, with the numbers among its inputs as parameters. Throws InputError.
  using Statement = std::function<CaseProblem(const CaseInputs&)>;
  using PerCaseSolver = std::function<std::unique_ptr<ProxySolver>(const std::vector<CaseInputs>&)>;

  /// `written` is the problem with values that depend on no case.
  PeriodicPhysics(Statement statement, Problem written, PeriodicLayout layout);
  PeriodicPhysics(const DeclaredProblem& declared, PeriodicLayout layout);

  /// Whether its box is periodic and a field has a free constant, which differences cannot solve.
  bool has_free_constants() const { return has_free_constants_; }

  /// The batched solver. `per_case`, if it is set, takes the cases that are too stiff for it, and
  /// all of them if the problem has no PeriodicForm. Throws InputError.
  std::unique_ptr<ProxySolver> proxy_solver(const std::vector<CaseInputs>& cases,
                                            const ProxyOptions& options,
                                            PerCaseSolver per_case = {}) const;

  // As a PhysicsFamily's, by `stepped_case`. They need an axis of space.
  std::unique_ptr<Physics> pose(const CaseInputs& inputs) const;
  Tensor solve(const CaseInputs& inputs, int64_t refinement) const;

  /// Throws InputError if the problem has no PeriodicForm.
  std::shared_ptr<const PeriodicModel> model(const CaseInputs& inputs) const;

 private:
  /// A model, or why there is none.
  struct Covered {
    std::shared_ptr<const PeriodicModel> model{};
    std::string gap{};
  };
  /// Of the cases that have the same inputs, as numbers or as fields.
  struct Variants {
    /// The numbers that move the domain, so that each of their values needs a model.
    std::vector<std::string> moving{};
    std::map<std::vector<double>, Covered> by_values{};
  };

  Covered cover(const CaseInputs& inputs) const;
  std::vector<std::string> moving_numbers(const CaseInputs& inputs) const;

  Statement statement_;
  Problem written_;
  PeriodicLayout layout_;
  bool is_periodic_;
  bool has_free_constants_;
  mutable std::mutex mutex_;
  mutable std::map<std::string, Variants> known_;
};

}  // namespace residua
