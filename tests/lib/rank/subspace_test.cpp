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

TEST(ComparisonSubspace, ManyModelsSplitAsTheFewThatSpanThem) {
  RandomStream random(3);
  const Tensor weights = random.uniform({30}) + 0.1;
  const Tensor error = random.normal({30});
  const Tensor few = random.normal({6, 30});
  const Tensor many = few[0] + random.normal({150, 6}).mm(few - few[0]);
  many[0].copy_(few[0] + 1e20 * (few[1] - few[0]));
  const ComparisonSubspace subspace(many, weights);
  const auto [inside, perpendicular] = ComparisonSubspace(few, weights).split(error);
  EXPECT_EQ(subspace.rank(), -1);
  EXPECT_NEAR(subspace.split(error).inside, inside, 1e-9);
  EXPECT_NEAR(subspace.split(error).perpendicular, perpendicular, 1e-9);
}

TEST(ComparisonSubspace, IsEmptyForOneModelOrEqualOnes) {
  const Tensor ones = at::ones({4}, at::kDouble);
  for (const int64_t models : {1, 3, 100}) {
    const ComparisonSubspace subspace(ones.repeat({models, 1}), ones);
    EXPECT_EQ(subspace.rank(), 0);
    EXPECT_EQ(subspace.split(ones).inside, 0);
    EXPECT_EQ(subspace.split(ones).perpendicular, 2);
  }
}

}  // namespace
}  // namespace residua
