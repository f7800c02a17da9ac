#include "core/random.hpp"

#include <set>

#include "tests/support/devices.hpp"
#include "tests/support/simulated_device.hpp"
#include "tests/support/testing.hpp"

namespace residua {
namespace {

TEST(RandomStream, AChildIgnoresWhatItsParentHasDrawn) {
  RandomStream used(7);
  used.uniform({100});
  EXPECT_EQ(used.child("batch").child(3).bits(), RandomStream(7).child("batch").child(3).bits());
}

TEST(RandomStream, SeedsPurposesAndIndicesGiveDistinctStreams) {
  std::set<std::uint64_t> firsts;
  for (int seed = 0; seed < 50; ++seed) {
    for (const char* purpose : {"ab", "ba", "a", ""}) {
      for (int index = 0; index < 200; ++index) {
        firsts.insert(RandomStream(seed).child(purpose).child(index).bits());
      }
    }
  }
  EXPECT_EQ(firsts.size(), 50 * 4 * 200);
}

TEST(RandomStream, DrawsHaveTheirDistributionsMoments) {
  RandomStream stream(1);
  const Tensor uniform = stream.uniform({100000});
  const Tensor normal = stream.normal({100000});
  EXPECT_NEAR(uniform.mean().item<double>(), 0.5, 0.004);
  EXPECT_NEAR(uniform.var().item<double>(), 1.0 / 12, 0.001);
  EXPECT_NEAR(normal.mean().item<double>(), 0, 0.013);
  EXPECT_NEAR(normal.var().item<double>(), 1, 0.02);
  EXPECT_NEAR(normal.pow(4).mean().item<double>(), 3, 0.13);
  EXPECT_TRUE(std::get<0>(stream.permutation(50).sort()).equal(at::arange(50)));
}

void expect_the_hosts_noise_on(at::Device device) {
  RandomStream host = RandomStream(7).child("noise");
  RandomStream other = host;
  for (const int64_t count : {1000, 3}) {
    const Tensor drawn = other.normal({count, 2}, at::device(device).dtype(at::kDouble));
    EXPECT_EQ(drawn.device().type(), device.type());
    EXPECT_LT(relative_error(drawn.cpu(), host.normal({count, 2})), 1e-13);
  }
  EXPECT_EQ(other.bits(), host.bits());
}

TEST(RandomStream, DrawsTheSameNoiseOnADeviceWithoutAnUpload) {
  const int64_t uploads = upload_count();
  expect_the_hosts_noise_on(SimulatedDevice().device());
  EXPECT_EQ(upload_count(), uploads);
}

TEST_F(OnGpu, NoiseIsTheHosts) { expect_the_hosts_noise_on(gpu); }

}  // namespace
}  // namespace residua
