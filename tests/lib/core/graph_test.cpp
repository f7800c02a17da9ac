#include "core/graph.hpp"

#include "tests/support/devices.hpp"
#include "tests/support/simulated_device.hpp"
#include "tests/support/testing.hpp"

namespace residua {
namespace {

/// Five calls of x -> (total += x) * factor, where the k-th has x = k and the factor k.
std::vector<double> running_totals(at::Device device, bool uploads) {
  const at::TensorOptions options = at::device(device).dtype(at::kDouble);
  const Tensor total = at::zeros({1}, options);
  Replayed graph;
  std::vector<Tensor> results;
  for (int k = 1; k <= 5; ++k) {
    const auto function = [&](const Replayed::Tensors& inputs) {
      total.add_(inputs.front());
      return Replayed::Tensors{uploads ? total * upload(at::full({1}, k), options) : total * k};
    };
    results.push_back(graph({at::full({1}, k, options)}, function).front());
  }
  return read_back(at::cat(results));
}

TEST(Replayed, FollowsItsInputsAndStateButKeepsTheNumbersOfItsRecording) {
  EXPECT_THAT(running_totals(at::kCPU, false), ElementsAre(1, 6, 18, 40, 75));
  EXPECT_THAT(running_totals(SimulatedDevice().device(), false), ElementsAre(1, 6, 12, 20, 30));
}

TEST(Replayed, NeverRecordsAFunctionThatUploads) {
  EXPECT_THAT(running_totals(SimulatedDevice().device(), true), ElementsAre(1, 6, 18, 40, 75));
}

TEST_F(OnGpu, GraphsAreAsSimulated) {
  EXPECT_THAT(running_totals(gpu, false), ElementsAre(1, 6, 12, 20, 30));
  EXPECT_THAT(running_totals(gpu, true), ElementsAre(1, 6, 18, 40, 75));
}

}  // namespace
}  // namespace residua
