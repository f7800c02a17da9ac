#pragma once
// For tests of the files under tests/data/saved, which NumPy and PyTorch wrote.

#include "core/random.hpp"
#include "io/bytes.hpp"
#include "tests/support/testing.hpp"

namespace residua {

inline Path saved_file(const std::string& name) { return Path("tests/data/saved") / name; }

inline std::string saved_bytes(const std::string& name) {
  return std::string(map_file(saved_file(name)).view);
}

/// Gives `read` copies of a file that are cut short or have a few bytes changed, and counts those
/// that it refuses. Anything but an InputError fails the test.
inline int count_refusals(const std::string& bytes, int trials,
                          const std::function<void(const Path&)>& read) {
  const ScratchFolder folder;
  RandomStream random(5);
  int refused = 0;
  for (int trial = 0; trial < trials; ++trial) {
    std::string copy = bytes;
    for (int64_t left = trial % 4; left > 0; --left) {
      const auto any = static_cast<char>(random.below(256));
      copy[random.below(std::ssize(copy))] = random.below(3) == 0 ? '\xff' : any;
    }
    if (trial % 4 == 0) copy.resize(random.below(std::ssize(copy)));
    const Path path = folder.write(std::to_string(trial), copy);
    refused += input_error([&] { read(path); }) == "no error" ? 0 : 1;
  }
  return refused;
}

}  // namespace residua
