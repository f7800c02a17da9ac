#include "io/safetensors_file.hpp"

#include "tests/lib/io/saved_files.hpp"

namespace residua::safetensors_file_test {
namespace {

using namespace std::string_literals;

const std::string header =
    R"({"__metadata__":{"format":"pt"},"u":{"dtype":"BF16","shape":[2,1],"data_offsets":[1,5]},)"
    R"("mask":{"dtype":"BOOL","shape":[1],"data_offsets":[0,1]}})";
const std::string whole =
    static_cast<char>(header.size()) + "\0\0\0\0\0\0\0"s + header + "\1\x80\x3F\x20\xC0";

TEST(SafetensorsFile, ReadsNumbersThatAreNotAligned) {
  ASSERT_TRUE(is_safetensors(whole));
  const SafetensorsContents contents = read_safetensors({whole}, "a.safetensors");
  const Tensor expected = at::tensor({1.0, -2.5}).view({2, 1});
  EXPECT_TRUE(contents.arrays.at("u").read().to(at::kDouble).equal(expected));
  EXPECT_EQ(contents.arrays.at("mask").read().item<int64_t>(), 1);
}

TEST(SafetensorsFile, RefusesDamagedFilesCleanly) {
  constexpr int trials = 600;
  const auto read_all = [](const Path& path) {
    const SafetensorsContents contents = read_safetensors(map_file(path), path);
    for (const auto& [name, array] : contents.arrays) array.read();
  };
  EXPECT_GT(count_refusals(whole, trials, read_all), trials / 2);
}

}  // namespace
}  // namespace residua::safetensors_file_test
