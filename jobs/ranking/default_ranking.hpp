#pragma once
// The ranking of a library for which no anchor is named.

#include "jobs/ranking/case_loop.hpp"
#include "jobs/ranking/true_solutions.hpp"

namespace residua {

/// The library and the truth, which may be null, must outlive it.
class DefaultRanking {
 public:
  DefaultRanking(const Library& library, RankingLayout layout, const RankOptions& options,
                 const TrueSolutions* truth, at::Device device);

  /// Throws InputError if one of these cases is ill-posed.
  void check(CaseRange range) const;
  PerCaseWork work() const;

 private:
  /// Whether a case gets what needs its defect: the raw residual, and all that the options add.
  bool is_posed(int64_t index) const { return stride_ > 0 && index % stride_ == 0; }
  std::unique_ptr<Physics> pose(const CaseInputs& inputs) const;
  std::unique_ptr<ProxySolver> solver_for(const std::vector<LibraryCase>& cases) const;
  std::vector<CaseOutcome> rank(int64_t first, const LibraryBatch& batch,
                                const std::vector<Tensor>& solutions) const;
  void add_extras(CaseOutcome& outcome, const LibraryCase& read, const Tensor& solution,
                  const std::function<Tensor()>& state) const;

  const Library* library_;
  RankingLayout layout_;
  RankOptions options_;
  const TrueSolutions* truth_;
  at::Device device_;
  int64_t batch_size_;
  int64_t stride_ = 1;
};

}  // namespace residua
