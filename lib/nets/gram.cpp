#include "nets/gram.hpp"

#include <algorithm>

namespace residua {
namespace {

/// The side of a tile of the products: on a CPU, three such tiles stay within the cache.
int64_t tile_side(const Tensor& like) { return like.is_cpu() ? 192 : 4096; }

constexpr int64_t most_columns = 1024;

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

/// Counts multiplications per entry of the result. A pointwise pass costs about as much as 16.
bool is_cheaper_factored(const LayerFactors& layer, int64_t rows) {
  double channels = 0;
  for (const FactoredJacobian::Layer& part : layer) {
    channels += static_cast<double>(part.a.size(0) * part.a.size(1)) / rows;
  }
  const int64_t in = layer.front().a.size(2);
  const int64_t out = layer.front().d.size(2);
  return channels * channels * (in + out + 16) < in * out;
}

}  // namespace

Tensor gram_matrix(const Weights& weights, const std::vector<FactoredJacobian>& blocks,
                   GramForm form) {
  using Layer = FactoredJacobian::Layer;
  int64_t rows = 0;
  for (const FactoredJacobian& block : blocks) rows += block.rows();
  Tensor gram = at::zeros({rows, rows}, weights.flat().options());
  ColumnSum columns(gram);
  std::vector<LayerFactors> factored;

  for (std::size_t l = 0; l < blocks.front().layers().size(); ++l) {
    LayerFactors layer;
    for (const FactoredJacobian& block : blocks) layer.push_back(block.layers()[l]);
    if (layer.front().bias) columns.add(stacked(layer, [](const Layer& p) { return p.d[0]; }));
    if (const auto factors = weights.factors_of(layer.front().weight)) {
      // W = g V, so dr/dg = the sum over channels of (A V) * D, and dr/dV = A'(g D).
      columns.add(
          stacked(layer, [&](const Layer& p) { return p.a.matmul(factors->v).mul_(p.d).sum(0); }));
      for (Layer& part : layer) part.d = part.d * factors->g;
    }
    if (form == GramForm::cheaper ? is_cheaper_factored(layer, rows) : form == GramForm::factored) {
      factored.push_back(std::move(layer));
    } else {
      add_explicit_rows(layer, columns);
    }
  }
  for (std::size_t k = 0; k < blocks.front().columns().size(); ++k) {
    columns.add(stacked(blocks, [&](const FactoredJacobian& block) {
      return block.columns()[k].values.unsqueeze(1);
    }));
  }
  columns.flush();
  if (!factored.empty()) add_factored(factored, gram);
  return gram;
}

}  // namespace residua
