#include "nets/stacked_jacobian.hpp"

#include "nets/architectures.hpp"
#include "nets/gram.hpp"
#include "nets/jet_pass.hpp"
#include "tests/support/devices.hpp"
#include "tests/support/testing.hpp"

namespace residua {
namespace {

/// Blocks with several channels, with one, and with more rows than a tile.
std::vector<FactoredJacobian> random_blocks(const Weights& weights, RandomStream& random) {
  std::vector<FactoredJacobian> blocks;
  const std::vector<std::pair<std::vector<MultiIndex>, int64_t>> kinds = {
      {{{1, 0}, {0, 2}}, 101}, {{}, 200}, {{{0, 1}}, 3}};
  for (const auto& [derivatives, rows] : kinds) {
    const JetPass pass(weights, jet_shape(derivatives), random.uniform({rows, 2}));
    blocks.push_back(pass.jacobian(random.normal(pass.output().sizes())));
  }
  return blocks;
}

class Stacked : public testing::TestWithParam<const char*> {
 protected:
  /// The Jacobian by theta, a row at a time.
  Tensor dense() const {
    std::vector<Tensor> rows;
    for (const FactoredJacobian& block : blocks) {
      for (const Tensor& unit : at::eye(block.rows(), at::kDouble).unbind()) {
        const Tensor row = at::zeros_like(weights.flat());
        block.add_transposed(unit, row);
        rows.push_back(weights.pull(row));
      }
    }
    return at::stack(rows);
  }

  RandomStream random{3};
  // So wide that explicit rows take several batches of columns.
  Network network =
      read_network(Settings(Value::Table{
                       {"kind", GetParam()}, {"width", 36}, {"depth", 2}, {"fourier_features", 5}}),
                   {{}, {.periodic = true}}, 2);
  Weights weights{
      network, network.initial_parameters(random) + 0.1 * random.normal({network.layout().size()})};
  std::vector<FactoredJacobian> blocks = random_blocks(weights, random);
  Tensor c = dense();
  Tensor v = random.normal({c.size(1)});
  Tensor q = random.normal({c.size(0)});
};

constexpr std::array forms{GramForm::cheaper, GramForm::factored, GramForm::explicit_rows};

TEST_P(Stacked, EveryFormOfTheGramMatrixIsTheProductOfTheRowsByTheta) {
  for (const GramForm form : forms) {
    EXPECT_LT(relative_error(gram_matrix(weights, blocks, form).tril(), c.mm(c.t()).tril()), 1e-13);
  }
}

TEST_P(Stacked, SoIsEveryFormInAFactoredMetric) {
  FactoredMetric metric{.scale = 0.3};
  std::vector<Tensor> cb;
  for (const Slot& slot : network.layout().slots()) {
    FactoredMetric::Block block{.s = 0.5 + random.uniform({1})[0], .factors = {}};
    Tensor x = c.narrow(1, slot.offset, slot.size()).unflatten(1, slot.shape);
    for (int64_t side = 0; side < std::ssize(slot.shape); ++side) {
      const int64_t n = slot.shape[side];
      const Tensor factor = n < 3 ? random.normal({n}) : random.normal({n, n});
      block.factors.push_back(factor);
      const Tensor full = n < 3 ? factor.diag() : factor;
      x = x.transpose(side + 1, -1).matmul(full.t().mm(full)).transpose(side + 1, -1);
    }
    cb.push_back(metric.scale * block.s * x.flatten(1));
    metric.blocks[slot.offset] = block;
  }
  const Tensor expected = at::cat(cb, 1).mm(c.t()).tril();
  for (const GramForm form : forms) {
    EXPECT_LT(relative_error(gram_matrix(weights, blocks, metric, form).tril(), expected), 1e-13);
  }
}

TEST_P(Stacked, ProductsAreTheSameOnAnyNumberOfThreads) {
  for (const int count : {1, 2, 5}) {
    const Threads threads(count);
    const StackedJacobian jacobian(weights, blocks);
    EXPECT_LT(relative_error(jacobian.apply(v), c.mv(v)), 1e-13);
    EXPECT_LT(relative_error(jacobian.apply_transposed(q), c.t().mv(q)), 1e-13);
  }
}

TEST_P(Stacked, BatchedLayersGiveTheSameProducts) {
  const BatchedJacobian batched(blocks.front());
  const int64_t n = blocks.front().rows();
  EXPECT_LT(relative_error(batched.apply(weights.push(v)), c.slice(0, 0, n).mv(v)), 1e-13);
  const Tensor sum = v.clone();
  batched.add_transposed(q.slice(0, 0, n), sum);
  EXPECT_LT(relative_error(weights.pull(sum - v), c.slice(0, 0, n).t().mv(q.slice(0, 0, n))),
            1e-13);
}

INSTANTIATE_TEST_SUITE_P(Jacobian, Stacked, testing::Values("mlp", "piratenet"));

}  // namespace
}  // namespace residua
