#include "solvers/tangent/equation/equation_proxies.hpp"

#include <algorithm>

#include "solvers/tangent/equation/cavity_case.hpp"
#include "solvers/tangent/equation/difference_case.hpp"
#include "solvers/tangent/equation/volume_case.hpp"

namespace residua {
namespace {

Ladder ladder_for(const FormedCase& formed, const std::shared_ptr<GridWorkspace>& workspace) {
  if (formed.is_cavity) return cavity_ladder(formed);
  if (formed.form->law()) {
    const auto volumes = std::make_shared<VolumeCase>(formed);
    if (!formed.differences || volumes->has_rough_data() ||
        volumes->lasting_steepness() > VolumeCase::smooth_share) {
      return VolumeCase::ladder(volumes);
    }
  }
  return difference_ladder(formed, workspace);
}

class EquationProxies final : public ProxySolver {
 public:
  EquationProxies(std::vector<FormedCase> cases, const ProxyOptions& options)
      : cases_(std::move(cases)), options_(options) {}

  Tensor tasks(const Tensor& predictions) const override {
    Tensor lifted = cases_.front().measure().layout().lifted_task(predictions, 2);
    const auto is_centred = [](const FormedCase& each) { return each.measure().has_free_fields(); };
    if (std::ranges::none_of(cases_, is_centred)) return lifted;
    std::vector<Tensor> each = lifted.unbind();
    for (std::size_t c = 0; c < each.size(); ++c) each[c] = cases_[c].measure().centred(each[c]);
    return at::stack(each);
  }

  Tensor weights() const override {
    std::vector<Tensor> each;
    each.reserve(cases_.size());
    for (const FormedCase& formed : cases_) each.push_back(formed.measure().weights());
    return at::stack(each);
  }

  Proxies improve(const ProxyRequest& request) override {
    // Choosing a ladder takes work.
    if (!climbing_) {
      const auto workspace = std::make_shared<GridWorkspace>();
      std::vector<Ladder> ladders;
      ladders.reserve(cases_.size());
      for (const FormedCase& formed : cases_) ladders.push_back(ladder_for(formed, workspace));
      climbing_ = climb(std::move(ladders), {}, options_);
    }
    return climbing_->improve(request);
  }

  Tensor state(int64_t index) override { return climbing_->state(index); }

 private:
  std::vector<FormedCase> cases_;
  ProxyOptions options_;
  std::unique_ptr<ProxySolver> climbing_;
};

}  // namespace

std::unique_ptr<ProxySolver> equation_proxies(const CaseForms& forms,
                                              const std::vector<CaseInputs>& cases,
                                              const ProxyOptions& options) {
  std::vector<FormedCase> formed;
  formed.reserve(cases.size());
  for (const CaseInputs& inputs : cases)
    formed.push_back(CaseForms::completed(forms.outline(inputs)));
  return std::make_unique<EquationProxies>(std::move(formed), options);
}

}  // namespace residua
