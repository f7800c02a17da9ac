#include "nets/device_check.hpp"

#include "tests/support/devices.hpp"
#include "tests/support/testing.hpp"

namespace residua {
namespace {

TEST(DeviceCheck, SeesRoundingAndLeavesRoomForIt) {
  const double difference = difference_from_cpu(at::kCPU, at::kFloat);
  EXPECT_GT(difference, 1e-8);
  EXPECT_LT(difference, 1e-5);
  EXPECT_NO_THROW(require_sound_device(at::kCPU));
}

TEST(DeviceCheck, RefusesADeviceThatComputesNothing) {
  EXPECT_THAT([] { require_sound_device(at::kMeta); },
              testing::ThrowsMessage<std::runtime_error>(
                  AllOf(HasSubstr("meta failed its start-up check"), HasSubstr("--device cpu"))));
}

TEST_F(OnGpu, KernelsBatchedLayersAndGraphsMatchTheCpu) {
  EXPECT_LT(difference_from_cpu(gpu, at::kFloat), 1e-4);
  EXPECT_LT(difference_from_cpu(gpu, at::kDouble), 1e-11);
}

}  // namespace
}  // namespace residua
