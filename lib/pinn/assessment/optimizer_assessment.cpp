#include "pinn/assessment/optimizer_assessment.hpp"

namespace residua {

Assessment assess_optimizer_run(const Problem& problem, const Windows& layout,
                                const std::vector<TrainedWindow>& windows, double training_work,
                                int64_t seed) {
  // The equations must not yield to noise in the observations.
  constexpr double data_share = 1e-3;
  std::vector<PosedWindow> posed;
  posed.reserve(windows.size());
  for (int64_t w = 0; w < std::ssize(windows); ++w) {
    PosedWindow one{.part = layout.restricted(problem, w), .window = {windows[w]}};
    one.window.theta = one.window.theta.to(at::kCPU, at::kDouble);
    std::vector<double> shares;
    shares.reserve(one.part.families.size());
    for (const Family& family : one.part.families) {
      shares.push_back(family.role == Role::data ? data_share : 1);
    }
    one.window.data_shares = at::tensor(shares);
    posed.push_back(std::move(one));
  }
  return assess(problem, posed, nullptr, assessment_share * training_work,
                RandomStream(seed).child("assessment"));
}

}  // namespace residua
