#include "io/npy_file.hpp"

#include "io/zip_archive.hpp"
#include "tests/lib/io/saved_files.hpp"

namespace residua::npy_file_test {
namespace {

using namespace std::string_literals;

/// Version 1, without the padding that would align the numbers.
std::string npy(const std::string& header, const std::string& numbers) {
  return "\x93NUMPY\1\0"s + static_cast<char>(header.size()) + '\0' + header + numbers;
}

std::string error_for(const std::string& header, const std::string& numbers = "") {
  const std::string bytes = npy(header, numbers);
  return input_error([&] { read_npy({bytes}, "a.npy"); });
}

const std::string big_endian_columns =
    npy("{'descr': '>i2', 'fortran_order': True, 'shape': (2, 3), }", "\0\1\0\4\0\2\0\5\0\3\1\0"s);

void read_all(const Path& path) {
  const ZipArchive archive(path);
  for (const std::string& name : archive.names()) read_npy(archive.read(name), path).read();
}

TEST(NpyFile, ReadsEitherOrderOfBytesAndAxes) {
  const PackedArray array = read_npy({big_endian_columns}, "a.npy");
  const Tensor expected = at::tensor({1, 2, 3, 4, 5, 256}).view({2, 3}).to(at::kShort);
  EXPECT_TRUE(array.read().equal(expected));
  EXPECT_TRUE(array.read_slice(0, 1).equal(expected[1]));
  EXPECT_TRUE(array.read_slice(1, 2).equal(expected.select(1, 2)));
}

TEST(NpyFile, ReadsACompressedArchive) {
  const ZipArchive archive(saved_file("arrays.npz"));
  EXPECT_THAT(archive.names(), ElementsAre("a.npy", "b.npy"));
  EXPECT_TRUE(
      read_npy(archive.read("a.npy"), "").read().equal(at::arange(24, at::kFloat).view({2, 3, 4})));
  EXPECT_TRUE(
      read_npy(archive.read("b.npy"), "").read().equal(at::scalar_tensor(2.5, at::kDouble)));
}

TEST(NpyFile, NamesWhatItCannotRead) {
  const auto header = [](const std::string& type, const std::string& shape) {
    return std::format("{{'descr': {}, 'fortran_order': False, 'shape': {}}}", type, shape);
  };
  EXPECT_THAT(error_for(header("'|O'", "(2,)")), HasSubstr("pickled Python objects"));
  EXPECT_THAT(error_for(header("'<c8'", "(2,)")), HasSubstr("'<c8'"));
  EXPECT_THAT(error_for(header("[('u', '<f4')]", "(2,)")), HasSubstr("records"));
  EXPECT_THAT(error_for(header("'<f4'", "(0, 3)")), HasSubstr("is empty"));
  EXPECT_THAT(error_for(header("'<f4'", "(2,)"), "1234"), HasSubstr("too few numbers"));
  EXPECT_THAT(error_for(header("'|u1'", "(2, 9223372036854775807)"), "12"), HasSubstr("too few"));
  EXPECT_THAT(error_for(header("'|u1'", "(1,)"), "1" + big_endian_columns),
              HasSubstr("several arrays"));
}

TEST(NpyFile, RefusesDamagedFilesCleanly) {
  constexpr int trials = 600;
  const auto read_one = [](const Path& path) { read_npy(map_file(path), path).read(); };
  EXPECT_GT(count_refusals(big_endian_columns, trials, read_one), trials / 2);
  EXPECT_GT(count_refusals(saved_bytes("arrays.npz"), trials, read_all), trials / 2);
}

}  // namespace
}  // namespace residua::npy_file_test
