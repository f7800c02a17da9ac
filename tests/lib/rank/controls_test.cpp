#include "rank/controls.hpp"

#include "tests/support/testing.hpp"

namespace residua {
namespace {

TEST(ControlProxies, RunAlongTheStepThenAgainstItThenAlongAnother) {
  const auto numbers = [](const std::vector<double>& values) {
    return at::tensor(values, at::kDouble);
  };
  const Tensor proxies = control_proxies({.anchor = numbers({1, 2}), .step = numbers({4, -8})},
                                         std::vector{0.0, 1.25}, numbers({10, 20}));
  EXPECT_TRUE(proxies.equal(numbers({1, 2, 6, -8, -3, 10, 11, 22}).view({4, 2})));
}

}  // namespace
}  // namespace residua
