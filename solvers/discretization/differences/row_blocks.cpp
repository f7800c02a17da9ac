#include "solvers/discretization/differences/row_blocks.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <span>

namespace residua::differences {
namespace {

/// A node's number along each line.
using Node = std::array<int64_t, max_grid_axes>;

Node node_at(int64_t index, const BoxGrid& grid) {
  Node node{};
  for (int64_t k = std::ssize(grid.lines) - 1; k > 0; --k) {
    node[k] = index % grid.lines[k].points;
    index /= grid.lines[k].points;
  }
  node[0] = index;
  return node;
}

int64_t index_of(const Node& node, const BoxGrid& grid) {
  int64_t index = 0;
  for (std::size_t k = 0; k < grid.lines.size(); ++k)
    index = index * grid.lines[k].points + node[k];
  return index;
}

Stencil second_order_difference(const GridLine& line, int64_t node, int order) {
  const int half = (order + 1) / 2;
  if (line.is_periodic() || (half <= node && node + half < line.points)) {
    return lagrange(line, node - half, 2 * half + 1, line.position(node), order);
  }
  return lagrange(line, node < half ? 0 : line.points - order - 2, order + 2, line.position(node),
                  order);
}

}  // namespace

DifferenceTerm::DifferenceTerm(const Derivative& derivative, const Unknowns& unknowns,
                               const BoxGrid& grid, const std::vector<int64_t>& nodes,
                               Closure closure, Accuracy accuracy)
    : of_rate_(unknowns.is_rate(derivative)),
      is_value_(total_order(derivative.orders) == unknowns.time_order(derivative)) {
  const int64_t components = std::ssize(unknowns.components);
  const std::size_t lines = grid.lines.size();
  // Along each line, the distinct stencils, and which of them each node has.
  std::vector<std::vector<std::vector<Tap>>> distinct(lines);
  std::vector<std::vector<int64_t>> kinds;
  kinds.reserve(lines);
  for (const GridLine& line : grid.lines) kinds.emplace_back(line.points, -1);
  const auto kind_at = [&](std::size_t k, int64_t i) {
    if (kinds[k][i] >= 0) return kinds[k][i];
    const int64_t points = grid.lines[k].points;
    const int order = derivative.orders[unknowns.space[k]];
    const auto [first, weights] =
        accuracy == Accuracy::fourth || order == 0 || order == damping_order
            ? difference(grid.lines[k], i, order, closure)
            : second_order_difference(grid.lines[k], i, order);
    std::vector<Tap> taps;
    taps.reserve(weights.size());
    for (int64_t j = first; const double weight : weights) {
      taps.push_back({(j++ + points) % points - i, weight});
    }
    if (distinct[k].empty() || distinct[k].back() != taps) distinct[k].push_back(std::move(taps));
    return kinds[k][i] = std::ssize(distinct[k]) - 1;
  };
  const auto product_of = [&](const Node& kind) {
    std::vector<Tap> product = {{0, 1}};
    for (std::size_t k = 0; k < lines; ++k) {
      for (const Tap& before : std::exchange(product, {})) {
        for (const auto& [offset, weight] : distinct[k][kind[k]]) {
          product.push_back(
              {before.offset * grid.lines[k].points + offset * components, before.weight * weight});
        }
      }
    }
    return product;
  };

  const int component = unknowns.component_of(derivative);
  std::map<Node, std::size_t> known;
  auto last = known.end();
  for (const int64_t index : nodes) {
    Node kind = node_at(index, grid);
    for (std::size_t k = 0; k < lines; ++k) kind[k] = kind_at(k, kind[k]);
    if (last == known.end() || last->first != kind) {
      last = known.try_emplace(kind, stencils_.size()).first;
      if (last->second == stencils_.size()) stencils_.push_back(product_of(kind));
    }
    add_node(index * components + component, last->second);
  }
}

void DifferenceTerm::add_node(int64_t centre, std::size_t stencil) {
  if (!runs_.empty() && runs_.back().stencil == stencil) {
    Run& run = runs_.back();
    if (run.count == 1) run.stride = centre - run.centre;
    if (centre == run.centre + run.count * run.stride) {
      ++run.count;
      return;
    }
  }
  runs_.push_back({stencil, centre});
}

void DifferenceTerm::apply(const double* source, double* values) const {
  // A derivative takes differences from the centre, so that rounding leaves a constant's zero.
  const auto sum_over = [&](const Run& run, auto stride) {
    const double* centre = source + run.centre;
    const std::vector<Tap>& taps = stencils_[run.stencil];
    if (is_value_) {
#pragma omp simd
      for (int64_t i = 0; i < run.count; ++i) values[i] = centre[i * stride];
      return;
    }
    const auto sum_taps = [&, out = values, count = run.count](const auto held) {
#pragma omp simd
      for (int64_t i = 0; i < count; ++i) {
        double sum = 0;
#pragma GCC unroll 7
        for (std::size_t k = 0; k < held.size(); ++k) {
          sum += held[k].weight * (centre[i * stride + held[k].offset] - centre[i * stride]);
        }
        out[i] = sum;
      }
    };
    // A copy of the usual few taps stays in registers.
    const auto held_as = [&](auto copy) {
      std::ranges::copy(taps, copy.begin());
      return copy;
    };
    if (taps.size() == 5) return sum_taps(held_as(std::array<Tap, 5>()));
    if (taps.size() == 7) return sum_taps(held_as(std::array<Tap, 7>()));
    sum_taps(std::span(taps));
  };
  for (const Run& run : runs_) {
    if (!source) {
      std::fill_n(values, run.count, 0);
    } else if (run.stride == 1) {
      sum_over(run, std::integral_constant<int64_t, 1>());
    } else {
      sum_over(run, run.stride);
    }
    values += run.count;
  }
}

std::vector<RowBlock> row_blocks(const Unknowns& unknowns, const std::vector<Rule>& rules,
                                 const std::vector<std::vector<Derivative>>& named,
                                 const BoxGrid& grid, int64_t first, int64_t end,
                                 Accuracy accuracy) {
  const auto line_of = [&](const Layer& layer) { return layer.side.axis - unknowns.space[0]; };
  const auto number_of = [&](const Layer& layer) {
    const GridLine& line = grid.lines[line_of(layer)];
    const int64_t edge = layer.cut ? line.breaks[*layer.cut] : layer.side.at_max ? line.points : 0;
    return layer.side.at_max ? edge - 1 - layer.depth : edge + layer.depth;
  };
  const auto moved_to = [&](const std::optional<Layer>& layer, Node node) {
    if (layer) node[line_of(*layer)] = number_of(*layer);
    return index_of(node, grid);
  };

  const int64_t components = std::ssize(unknowns.components);
  std::vector<RowBlock> blocks(rules.size());
  for (int64_t row = first; row < end; ++row) {
    const Node node = node_at(row / components, grid);
    // The last rule that covers a row fills it.
    const auto rule =
        std::find_if(rules.rbegin(), rules.rend(), [&, c = row % components](const Rule& r) {
          return r.component == c && (!r.rows || node[line_of(*r.rows)] == number_of(*r.rows));
        });
    RowBlock& block = blocks[rules.rend() - rule - 1];
    block.rows.push_back(static_cast<PetscInt>(row));
    block.nodes.push_back(moved_to(rule->place, node));
  }
  for (std::size_t r = 0; r < rules.size(); ++r) {
    blocks[r].rule = r;
    if (!rules[r].across) continue;
    RowBlock other = blocks[r];
    other.is_subtracted = true;
    for (int64_t& node : other.nodes) node = moved_to(rules[r].across, node_at(node, grid));
    blocks.push_back(std::move(other));
  }
  std::erase_if(blocks, [](const RowBlock& block) { return block.rows.empty(); });
  for (RowBlock& block : blocks) {
    const Closure closure = rules[block.rule].place ? Closure::full : Closure::stable;
    for (const Derivative& derivative : named[block.rule]) {
      block.terms.emplace_back(derivative, unknowns, grid, block.nodes, closure, accuracy);
    }
  }
  return blocks;
}

}  // namespace residua::differences
