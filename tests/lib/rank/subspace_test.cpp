#include "rank/subspace.hpp"

#include <cmath>

#include "core/random.hpp"
#include "tests/support/testing.hpp"

namespace residua {
namespace {

TEST(ComparisonSubspace, SplitsAsTheWeightedNormalEquationsDo) {
  RandomStream random(2);
  const Tensor weights = random.uniform({12}) + 0.1;
  const Tensor error = random.normal({12});
  Tensor tasks = random.normal({5, 12});
  tasks[4] = 0.3 * tasks[1] + 0.7 * tasks[2];
  const ComparisonSubspace subspace(tasks, weights);
  EXPECT_EQ(subspace.rank(), 3);

  const Tensor d = tasks.slice(0, 1, 4) - tasks[0];
  const Tensor part = d.t().mv(at::linalg_solve((d * weights).mm(d.t()), (d * weights).mv(error)));
  const auto norm = [&](const Tensor& v) {
    return std::sqrt(v.square().dot(weights).item<double>());
  };
  EXPECT_NEAR(subspace.split(error).inside, norm(part), 1e-13);
  EXPECT_NEAR(subspace.split(error).perpendicular, norm(error - part), 1e-13);
}

TEST(ComparisonSubspace, IsEmptyForOneModelOrEqualOnes) {
  const Tensor ones = at::ones({4}, at::kDouble);
  for (const int64_t models : {1, 3}) {
    const ComparisonSubspace subspace(ones.repeat({models, 1}), ones);
    EXPECT_EQ(subspace.rank(), 0);
    EXPECT_EQ(subspace.split(ones).inside, 0);
    EXPECT_EQ(subspace.split(ones).perpendicular, 2);
  }
}

}  // namespace
}  // namespace residua
