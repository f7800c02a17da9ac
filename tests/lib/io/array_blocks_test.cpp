#include "io/array_blocks.hpp"

#include "tests/support/testing.hpp"

namespace residua {
namespace {

TEST(ArrayBlocks, CoverAnArrayOnceInOrder) {
  for (const std::vector<int64_t>& shape :
       std::vector<std::vector<int64_t>>{{}, {7}, {1, 9, 4}, {3, 0}, {2, 3, 5}}) {
    const Tensor entries = at::arange(c10::multiply_integers(shape));
    for (const int64_t most : {1, 4, 11, 16, 100}) {
      std::vector<Tensor> parts{entries.slice(0, 0, 0)};
      for_each_block(shape, most, [&](const ArrayBlock& block) {
        Tensor part = entries.view(shape);
        for (int64_t a = 0; a < part.dim(); ++a) {
          part = part.narrow(a, block.offsets[a], block.extents[a]);
        }
        EXPECT_LE(part.numel(), most);
        parts.push_back(part.flatten());
      });
      EXPECT_TRUE(at::cat(parts).equal(entries)) << describe(shape) << " by " << most;
    }
  }
}

}  // namespace
}  // namespace residua
