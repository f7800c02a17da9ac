#include "io/result_file.hpp"

#include <format>

#include "io/bytes.hpp"
#include "tests/support/testing.hpp"

namespace residua {
namespace {

std::string hash_of(const Path& path, double number, double seconds) {
  ResultWriter writer(path, {.kind = "test"});
  writer.write("number", number);
  writer.write("timing/seconds", seconds);
  writer.commit();
  return Hdf5Reader(path).attributes().at("result_hash").as<std::string>();
}

TEST(ResultFile, GivesBackWhatWasWritten) {
  const ScratchFolder folder;
  const Path path = folder.path() / "new" / "r.h5";
  const Path input = folder.write("input.txt", "abc");
  const Tensor table = at::arange(12, at::kDouble).view({4, 3});
  State state;
  state.put("soap/basis", table.to(at::kFloat).t());
  state.put("step", 7);
  Value settings;
  settings.set("train.lr", 0.1);

  ResultWriter writer(path, {.kind = "test", .settings = settings, .inputs = {input}});
  writer.write("state", state);
  writer.write("names", {"b", "\u00E9", "c"});
  writer.reserve("table", {4, 3}, at::kDouble);
  writer.write_rows("table", 0, table.slice(0, 0, 1));
  writer.write_rows("table", 1, table.slice(0, 1));
  EXPECT_FALSE(exists(path));
  writer.commit();

  const Hdf5Reader reader = open_result(path, "test");
  EXPECT_EQ(reader.read_state("state"), state);
  EXPECT_THAT(reader.read_texts("names"), ElementsAre("b", "\u00E9", "c"));
  EXPECT_TRUE(reader.read_rows("table", 1, 2).equal(table.slice(0, 1, 3)));
  EXPECT_EQ(stored_settings(reader), settings);
  // SHA-256 of "abc", from FIPS 180-2.
  EXPECT_THAT(describe(reader.attributes().at("input_checksums")), HasSubstr("ba7816bf8f01cfea"));
  EXPECT_THAT(input_error([&] { reader.read("absent"); }),
              HasSubstr("dataset /absent: is missing"));
  EXPECT_THAT(input_error([&] { open_result(path, "ranking"); }), HasSubstr("holds a test result"));
  EXPECT_THAT(input_error([&] { open_result(input, ""); }), HasSubstr("not an HDF5 file"));
}

TEST(ResultFile, HashCoversNumbersButNotTimings) {
  const ScratchFolder folder;
  const Path path = folder.path() / "r.h5";
  EXPECT_EQ(hash_of(path, 1, 10), hash_of(path, 1, 20));
  EXPECT_NE(hash_of(path, 1, 10), hash_of(path, 2, 10));
}

TEST(ResultFile, ZeroedBytesAnywhereAreRefusedOrChangeNothing) {
  const ScratchFolder folder;
  const Tensor table = at::arange(1, 601, at::kDouble).view({200, 3});
  for (const char* kind : {"test", "library"}) {
    const Path path = folder.path() / "whole.h5";
    ResultWriter writer(path, {.kind = kind});
    writer.write("names", std::vector<std::string>{"a", "b"});
    writer.write("state/table", table);
    writer.commit();
    const std::string whole(map_file(path).view);
    int refused = 0;
    for (std::size_t at = 0; at + 512 <= whole.size(); at += 200) {
      const Path torn = folder.write(std::format("{}-{}.h5", kind, at),
                                     std::string(whole).replace(at, 512, 512, '\0'));
      try {
        EXPECT_TRUE(open_result(torn, kind).read("state/table").equal(table)) << torn;
      } catch (const InputError&) {
        ++refused;
      }
    }
    EXPECT_GT(refused, table.nbytes() / 200);
  }
}

TEST(ResultFile, AnAbandonedWriteLeavesTheOldFileAlone) {
  const ScratchFolder folder;
  const Path path = folder.write("r.h5", "old");
  ResultWriter(path, {.kind = "test"}).write("number", 1.0);
  EXPECT_EQ(read_text(path), "old");
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder.path()), {}), 1);
}

}  // namespace
}  // namespace residua
