#include "rank/settle.hpp"

#include <cmath>

#include "core/random.hpp"
#include "tests/support/testing.hpp"

namespace residua {
namespace {

/// Proxies whose error is a fixed field, which each round divides by four. Its estimate is only
/// roughly right, in size and in direction.
class Converging final : public ProxySolver {
 public:
  Converging(Tensor truth, Tensor error, Tensor estimate, int last_round)
      : truth_(std::move(truth)),
        error_(std::move(error)),
        estimate_(std::move(estimate)),
        last_round_(last_round),
        rounds_(truth_.size(0)) {}

  Tensor tasks(const Tensor& predictions) const override { return predictions; }
  Tensor weights() const override { return at::full_like(truth_, 0.5); }
  Tensor state(int64_t index) override { return truth_[index]; }

  Proxies improve(const ProxyRequest& request) override {
    Proxies found;
    std::vector<double> sizes;
    for (const int64_t c : request.cases) {
      sizes.push_back(std::pow(0.25, rounds_[c]++));
      found.status.push_back({.is_last = rounds_[c] == last_round_});
    }
    const Tensor cases = at::tensor(request.cases, at::kLong);
    const Tensor size = at::tensor(sizes, at::kDouble).unsqueeze(1);
    found.values = truth_.index({cases}) + size * error_.index({cases});
    found.errors = (size * estimate_.index({cases})).unsqueeze(1);
    return found;
  }

  const std::vector<int>& rounds() const { return rounds_; }

 private:
  Tensor truth_;
  Tensor error_;
  Tensor estimate_;
  int last_round_;
  std::vector<int> rounds_;
};

/// Whether each model is nearer to the truth than each other. Shape: [B, N, N].
Tensor beats(const Tensor& losses) { return losses.unsqueeze(2) < losses.unsqueeze(1); }

Tensor all_usable(const Tensor& models) {
  return at::ones({models.size(0), models.size(1)}, at::kBool);
}

TEST(Settle, DecidesOnlyWhatTheTruthConfirms) {
  for (const int64_t count : {6, 100}) {
    for (const int last_round : {1, 2, 20}) {
      RandomStream random(count);
      const Tensor truth = random.normal({40, 150});
      // Errors with few degrees of freedom are the likeliest to lie along a pair's difference.
      const Tensor modes = random.normal({4, 150});
      const Tensor models = truth.unsqueeze(1) + 0.1 * random.normal({40, count, 4}).matmul(modes);
      const Tensor error = 0.03 * random.normal({40, 4}).matmul(modes);
      Converging solver(truth, error, -0.8 * error + 0.005 * random.normal({40, 4}).matmul(modes),
                        last_round);
      OrderSettler settler(solver, models, all_usable(models), {}, at::kCPU);
      settler.settle();
      const SettledOrder order = settler.order();

      const Tensor is_wrong =
          beats(order.scores) != beats((models - truth.unsqueeze(1)).square().sum(2));
      const auto share = [](const Tensor& flags) {
        return flags.to(at::kDouble).mean().item<double>();
      };
      EXPECT_LT(share(order.decided & is_wrong), share(order.decided) / 1000);
      EXPECT_TRUE(order.decided.equal(order.decided.mT()));
      EXPECT_GT(share(order.decided), last_round == 20 ? 0.98 - 1.0 / count : 0.2);
      EXPECT_TRUE(last_round > 1 || share(is_wrong) > 0.02);
    }
  }
}

TEST(Settle, SpendsRoundsOnCloseOrdersAlone) {
  const Tensor truth = at::zeros({3, 2}, at::kDouble);
  const Tensor error = at::full({3, 2}, 1e-2, at::kDouble);
  // A clear pair, a close one, and two equal models.
  const Tensor models =
      at::tensor({1.0, 0.0, 2.0, 0.0, 1.0, 0.0, -1.004, 0.0, 1.0, 0.0, 1.0, 0.0}, at::kDouble)
          .view({3, 2, 2});
  Converging solver(truth, error, error, 20);
  OrderSettler settler(solver, models, all_usable(models), {}, at::kCPU);
  settler.settle();
  EXPECT_THAT(solver.rounds(), ElementsAre(1, 3, 1));
  EXPECT_THAT(read_back(settler.order().decided.select(1, 0).select(1, 1)), ElementsAre(1, 1, 0));
}

TEST(Settle, FollowsTheScaleOfTheDataAndItsDiscrepancy) {
  const auto settled = [](double scale, std::optional<double> discrepancy) {
    const Tensor truth = at::full({1, 2}, scale, at::kDouble);
    const Tensor models = truth * at::tensor({1.1, 0.88, 1.5, 1e30}, at::kDouble).view({1, 4, 1});
    Converging solver(truth, 1e-6 * truth, 1e-6 * truth, 20);
    OrderSettler settler(solver, models, all_usable(models), discrepancy, at::kCPU);
    settler.settle();
    EXPECT_EQ(settler.models().medoid().item<int64_t>() % 2, 0);
    return settler.order();
  };
  for (const double scale : {1e-9, 1.0, 1e9}) {
    const SettledOrder order = settled(scale, {});
    EXPECT_EQ(order.decided.sum().item<int64_t>(), 12);
    EXPECT_NEAR(order.tie_tolerance.item<double>() / scale / scale, 1e-6, 1e-10);
    // A truth 2% lower would reverse the first two.
    EXPECT_EQ(settled(scale, 0.02).decided.sum().item<int64_t>(), 10);
  }
}

}  // namespace
}  // namespace residua
