#include "nets/gram.hpp"

#include <algorithm>

#include "core/team.hpp"

namespace residua {
namespace {

/// The side of a tile of the products: on a CPU, three such tiles stay within the cache.
int64_t tile_side(const Tensor& like) { return like.is_cpu() ? 192 : 4096; }

constexpr int64_t most_columns = 1024;

/// Whether this member of the team computes that row of tiles. Rows grow longer, so they are dealt
/// out forwards and backwards in turn.
bool owns_tile_row(int64_t row) {
  const Team& team = current_team();
  const int64_t place = row % (2 * team.size());
  return std::min(place, 2 * team.size() - 1 - place) == team.rank();
}

/// Adds X X' to the lower triangle, for columns X that arrive a few at a time.
class ColumnSum {
 public:
  explicit ColumnSum(Tensor gram) : gram_(std::move(gram)) {}

  /// Shape: [rows, any].
  void add(const Tensor& columns) {
    waiting_.push_back(columns);
    count_ += columns.size(1);
    if (count_ >= most_columns) flush();
  }

  void flush() {
    if (waiting_.empty()) return;
    const Tensor x = at::cat(waiting_, 1);
    for (int64_t first = 0; first < x.size(0); first += tile_side(x)) {
      if (!owns_tile_row(first / tile_side(x))) continue;
      const int64_t end = first + tile_side(x);
      gram_.slice(0, first, end)
          .slice(1, 0, end)
          .addmm_(x.slice(0, first, end), x.slice(0, 0, end).t());
    }
    waiting_.clear();
    count_ = 0;
  }

 private:
  Tensor gram_;
  std::vector<Tensor> waiting_;
  int64_t count_ = 0;
};

/// One layer's factors in every block, with D scaled so that they give derivatives by theta.
using LayerFactors = std::vector<FactoredJacobian::Layer>;

/// Stacks the rows that `rows_of` makes of each block. Shapes: [n, k] each -> [rows, k].
Tensor stacked(const auto& blocks, const auto& rows_of) {
  std::vector<Tensor> parts;
  parts.reserve(blocks.size());
  for (const auto& block : blocks) parts.push_back(rows_of(block));
  return at::cat(parts);
}

void add_explicit_rows(const LayerFactors& layer, ColumnSum& sum) {
  const int64_t step = std::max<int64_t>(1, most_columns / layer.front().d.size(2));
  for (int64_t first = 0; first < layer.front().a.size(2); first += step) {
    sum.add(stacked(layer, [&](const FactoredJacobian::Layer& part) {
      const Tensor a = part.a.slice(2, first, first + step).unsqueeze(3);
      const Tensor d = part.d.unsqueeze(2);
      Tensor rows = a[0] * d[0];
      for (int64_t c = 1; c < a.size(0); ++c) rows.addcmul_(a[c], d[c]);
      return rows.flatten(1);
    }));
  }
}

/// Some consecutive rows of one block, with each layer's factors as [channel row, width].
struct Tile {
  int64_t first;
  int64_t rows;
  std::vector<Tensor> a{};
  std::vector<Tensor> d{};
};

std::vector<Tile> tiles_of(const std::vector<LayerFactors>& layers) {
  std::vector<Tile> tiles;
  int64_t before = 0;
  for (std::size_t block = 0; block < layers.front().size(); ++block) {
    const Tensor& any = layers.front()[block].a;
    const int64_t step = std::max<int64_t>(1, tile_side(any) / any.size(0));
    for (int64_t first = 0; first < any.size(1); first += step) {
      Tile tile{.first = before + first, .rows = std::min(step, any.size(1) - first)};
      for (const LayerFactors& layer : layers) {
        tile.a.push_back(layer[block].a.narrow(1, first, tile.rows).flatten(0, 1));
        tile.d.push_back(layer[block].d.narrow(1, first, tile.rows).flatten(0, 1));
      }
      tiles.push_back(std::move(tile));
    }
    before += any.size(1);
  }
  return tiles;
}

void add_factored(const std::vector<LayerFactors>& layers, const Tensor& gram) {
  const std::vector<Tile> tiles = tiles_of(layers);
  Tensor aa = at::empty({0}, gram.options());
  Tensor dd = at::empty({0}, gram.options());
  Tensor sum = at::empty({0}, gram.options());
  for (const Tile& left : tiles) {
    if (!owns_tile_row(&left - tiles.data())) continue;
    for (const Tile& right : tiles) {
      if (right.first > left.first) break;
      const std::array shape = {left.a.front().size(0), right.a.front().size(0)};
      aa.resize_(shape);
      dd.resize_(shape);
      sum.resize_(shape).zero_();
      for (std::size_t l = 0; l < layers.size(); ++l) {
        at::mm_out(aa, left.a[l], right.a[l].t());
        at::mm_out(dd, left.d[l], right.d[l].t());
        sum.addcmul_(aa, dd);
      }
      const Tensor by_row = sum.view({-1, left.rows, shape[1]}).sum(0);
      gram.narrow(0, left.first, left.rows)
          .narrow(1, right.first, right.rows)
          .add_(by_row.view({left.rows, -1, right.rows}).sum(1));
    }
  }
}

/// A layer's multiplications for each entry of the result. A pointwise pass costs as much as 16.
struct Costs {
  double factored;
  double explicit_rows;
};

Costs costs_of(const Slot& weight, double channels) {
  const int64_t in = weight.shape[0];
  const int64_t out = weight.shape[1];
  return {.factored = channels * channels * (in + out + 16), .explicit_rows = 1.0 * in * out};
}

struct Size {
  int64_t rows = 0;
  double channels = 0;  ///< The mean over the rows.
};

Size size_of(const std::vector<FactoredJacobian>& blocks) {
  Size size;
  for (const FactoredJacobian& block : blocks) {
    size.rows += block.rows();
    size.channels += block.rows() * block.layers().front().a.size(0);
  }
  size.channels /= size.rows;
  return size;
}

/// With B = scale R'R, J B J' is scale times the plain Gram matrix of J R'. This gives J R' for one
/// side of a tensor: x Q', with the root of s on the first side. Shapes: [..., n] -> [..., n].
Tensor whitened(const Tensor& x, const FactoredMetric& metric, const Slot& slot, int side = 0) {
  const auto block = metric.blocks.find(slot.offset);
  if (block == metric.blocks.end()) return x;
  const Tensor& factor = block->second.factors.at(side);
  const Tensor q = side == 0 ? factor * block->second.s.sqrt() : factor;
  return q.dim() == 1 ? x * q : x.matmul(q.t());
}

}  // namespace

double gram_cost(const std::vector<FactoredJacobian>& blocks) {
  const auto [rows, channels] = size_of(blocks);
  double gram = 0;
  double product = 0;
  for (const FactoredJacobian::Layer& layer : blocks.front().layers()) {
    const Costs costs = costs_of(layer.weight, channels);
    gram += std::min(costs.factored, costs.explicit_rows) * rows * rows / 2;
    product += 2 * channels * rows * layer.weight.size();
  }
  // Its tiles reach past the diagonal, and are too small for the full rate.
  return 1.5 * gram / product;
}

Tensor gram_matrix(const Weights& weights, const std::vector<FactoredJacobian>& blocks,
                   GramForm form) {
  return gram_matrix(weights, blocks, FactoredMetric(), form);
}

Tensor gram_matrix(const Weights& weights, const std::vector<FactoredJacobian>& blocks,
                   const FactoredMetric& metric, GramForm form) {
  using Layer = FactoredJacobian::Layer;
  const auto [rows, channels] = size_of(blocks);
  Tensor gram = at::zeros({rows, rows}, weights.flat().options());
  ColumnSum columns(gram);
  std::vector<LayerFactors> factored;

  for (std::size_t l = 0; l < blocks.front().layers().size(); ++l) {
    LayerFactors layer;
    for (const FactoredJacobian& block : blocks) layer.push_back(block.layers()[l]);
    const Slot weight = layer.front().weight;
    if (const std::optional<Slot>& bias = layer.front().bias) {
      columns.add(whitened(stacked(layer, [](const Layer& p) { return p.d[0]; }), metric, *bias));
    }
    if (const auto factors = weights.factors_of(weight)) {
      // W = g V, so dr/dg = the sum over channels of (A V) * D, and dr/dV = A'(g D).
      const auto by_g = [&](const Layer& p) { return p.a.matmul(factors->v).mul_(p.d).sum(0); };
      columns.add(whitened(stacked(layer, by_g), metric, factors->g_slot));
      for (Layer& part : layer) part.d = part.d * factors->g;
    }
    for (Layer& part : layer) {
      part.a = whitened(part.a, metric, weight, 0);
      part.d = whitened(part.d, metric, weight, 1);
    }
    const Costs costs = costs_of(weight, channels);
    if (form == GramForm::cheaper ? costs.factored < costs.explicit_rows
                                  : form == GramForm::factored) {
      factored.push_back(std::move(layer));
    } else {
      add_explicit_rows(layer, columns);
    }
  }
  for (std::size_t k = 0; k < blocks.front().columns().size(); ++k) {
    const auto column = [&](const FactoredJacobian& block) { return block.columns()[k].values; };
    columns.add(
        whitened(stacked(blocks, column).unsqueeze(1), metric, blocks.front().columns()[k].slot));
  }
  columns.flush();
  if (!factored.empty()) add_factored(factored, gram);
  current_team().sum_lower(gram);
  return metric.scale == 1 ? gram : gram.mul_(metric.scale);
}

}  // namespace residua
