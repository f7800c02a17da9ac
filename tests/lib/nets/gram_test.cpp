#include "nets/gram.hpp"

#include "nets/architectures.hpp"
#include "nets/jet_pass.hpp"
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

TEST(Gram, EveryFormIsTheProductOfTheRowsByTheta) {
  RandomStream random(3);
  for (const char* kind : {"mlp", "piratenet"}) {
    // So wide that explicit rows take several batches of columns.
    const Settings model(
        Value::Table{{"kind", kind}, {"width", 36}, {"depth", 2}, {"fourier_features", 5}});
    const Network network = read_network(model, {{}, {.periodic = true}}, 2);
    const Weights weights(network, network.initial_parameters(random) +
                                       0.1 * random.normal({network.layout().size()}));
    const std::vector<FactoredJacobian> blocks = random_blocks(weights, random);

    std::vector<Tensor> rows;
    for (const FactoredJacobian& block : blocks) {
      for (const Tensor& unit : at::eye(block.rows(), at::kDouble).unbind()) {
        const Tensor row = at::zeros_like(weights.flat());
        block.add_transposed(unit, row);
        rows.push_back(weights.pull(row));
      }
    }
    const Tensor expected = at::stack(rows).mm(at::stack(rows).t()).tril();
    for (const GramForm form : {GramForm::cheaper, GramForm::factored, GramForm::explicit_rows}) {
      EXPECT_LT(relative_error(gram_matrix(weights, blocks, form).tril(), expected), 1e-13) << kind;
    }
  }
}

}  // namespace
}  // namespace residua
