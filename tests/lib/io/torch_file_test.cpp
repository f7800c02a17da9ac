#include "io/torch_file.hpp"

#include "tests/lib/io/saved_files.hpp"

namespace residua {
namespace {

using namespace std::string_literals;

const std::vector<std::string> checkpoints = {"checkpoint.pt", "legacy.pt", "cuda-protocol-4.pt",
                                              "no-checksums.pt"};

/// The error for a pickle of these instructions, in the format before zip archives.
std::string error_for(const std::string& instructions) {
  const std::string mark = saved_bytes("legacy.pt").substr(0, 15);
  const ScratchFolder folder;
  const Path path = folder.write("made.pt", mark + "N.N." + instructions + ".].");
  return input_error([&] { read_torch_file(path); });
}

TEST(TorchFile, ReadsACheckpointInEveryFormat) {
  const Tensor base = at::arange(24, at::kFloat).view({2, 3, 4});
  State expected;
  expected.put("whole", base);
  expected.put("strided", base[1].t().slice(0, 1, 4, 2));
  expected.put("expanded", base[0][0].expand({2, 4}));
  expected.put("negated", -base);
  expected.put("parameter", base);
  expected.put("half", base.to(at::kHalf));
  expected.put("brain", base.to(at::kBFloat16));
  expected.put("double", base.to(at::kDouble));
  expected.put("count", -(int64_t{1} << 40));
  expected.put("empty", at::zeros({0, 3}));
  for (const std::string& name : checkpoints) {
    const TorchCheckpoint checkpoint = read_torch_checkpoint(saved_file(name));
    EXPECT_TRUE(checkpoint.weights == expected) << name;
    EXPECT_EQ(checkpoint.loss, 0.1) << name;
    EXPECT_EQ(checkpoint.epoch, 300) << name;
    const TorchContents contents = read_torch_file(saved_file(name));
    EXPECT_EQ(contents.tensors.at("optimizer_state_dict/state/0/step").item<float>(), 5);
  }
}

TEST(TorchFile, ReadsABareStateDict) {
  const TorchCheckpoint checkpoint = read_torch_checkpoint(saved_file("bare.pt"));
  EXPECT_EQ(checkpoint.weights.entries().size(), 5);
  EXPECT_TRUE(checkpoint.weights.at("running_var").equal(at::ones({3})));
  EXPECT_FALSE(checkpoint.loss || checkpoint.epoch);
}

TEST(TorchFile, SaysHowToExportAWholeModel) {
  EXPECT_THAT(input_error([] { read_torch_checkpoint(saved_file("whole.pt")); }),
              AllOf(HasSubstr("BatchNorm1d"), HasSubstr("state_dict()")));
  EXPECT_THAT(input_error([] { read_torch_checkpoint(saved_file("arrays.npz")); }),
              HasSubstr("was not written by torch.save"));
}

TEST(TorchFile, FindsAChangedNumberByItsChecksum) {
  std::string bytes = saved_bytes("checkpoint.pt");
  const float last = 23;
  bytes.at(bytes.find(std::string_view(reinterpret_cast<const char*>(&last), 4))) ^= 1;
  const ScratchFolder folder;
  EXPECT_THAT(input_error([&] { read_torch_file(folder.write("changed.pt", bytes)); }),
              HasSubstr("checksum"));
}

TEST(TorchFile, RefusesATensorBeyondItsStorage) {
  std::string bytes = saved_bytes("legacy.pt");
  bytes.replace(bytes.find("K\2K\3K\4"), 2, "K\3");
  const ScratchFolder folder;
  EXPECT_THAT(input_error([&] { read_torch_file(folder.write("longer.pt", bytes)); }),
              HasSubstr("does not fit its storage"));
}

TEST(TorchFile, BoundsDepthAndSize) {
  EXPECT_THAT(error_for("]q\0h\0a"s), HasSubstr("nest too deeply"));  // A list within itself.
  EXPECT_THAT(error_for("N" + std::string(200'000, '\x85')), HasSubstr("nest too deeply"));
  std::string pairs = "N";  // Each level holds the last twice: 2^30 leaves.
  for (int level = 0; level < 30; ++level) pairs += "q\0h\0\x86"s;
  EXPECT_THAT(error_for(pairs), HasSubstr("hold too much"));
  EXPECT_THAT(error_for("\x8d\xff\xff\xff\xff\xff\xff\xff\xff"), HasSubstr("runs past its end"));
}

TEST(TorchFile, RefusesDamagedFilesCleanly) {
  constexpr int trials = 600;
  for (const std::string& name : checkpoints) {
    // A quarter are cut short. A change to padding or to an unchecked number may pass.
    EXPECT_GT(count_refusals(saved_bytes(name), trials, read_torch_checkpoint), trials / 2) << name;
  }
}

}  // namespace
}  // namespace residua
