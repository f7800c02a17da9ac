#include "solvers/discretization/elements/boundary_rows.hpp"

#include <algorithm>
#include <format>

#include "equation/printer.hpp"
#include "equation/probe.hpp"

namespace residua::elements {
namespace {

/// Conditions are evaluated this share of the way from a node to the middle of its facet, where
/// normals and branches are that facet's.
constexpr double node_inset = 1e-9;
/// Two conditions at a node are one, unless their directions differ by about this angle.
constexpr double distinct_directions = 0.4;

/// A condition that could take a row of a node.
struct Claim {
  std::vector<double> direction;  // By component.
  int64_t* row;
};

/// Gauss-Jordan elimination. Returns the independent claims, reduced, by their pivots.
std::map<int, Claim> independent_claims(std::vector<Claim> claims) {
  const auto breadth = [](const Claim& c) {
    return std::ranges::count_if(c.direction, [](double x) { return x != 0; });
  };
  const auto magnitude = [](double x) { return std::abs(x); };
  const auto eliminate = [](std::vector<double>& from, int pivot, const std::vector<double>& by) {
    const double factor = from[pivot];
    for (std::size_t c = 0; c < from.size(); ++c) from[c] -= factor * by[c];
  };
  std::ranges::stable_sort(claims, {}, breadth);
  std::map<int, Claim> accepted;
  for (Claim& claim : claims) {
    std::vector<double>& direction = claim.direction;
    const double size = std::abs(*std::ranges::max_element(direction, {}, magnitude));
    for (const auto& [pivot, other] : accepted) eliminate(direction, pivot, other.direction);
    const auto largest = std::ranges::max_element(direction, {}, magnitude);
    const double lead = *largest;
    if (!(std::abs(lead) > distinct_directions * size)) continue;
    const auto pivot = static_cast<int>(largest - direction.begin());
    for (double& entry : direction) entry /= lead;
    for (auto& [other_pivot, other] : accepted) eliminate(other.direction, pivot, direction);
    accepted.emplace(pivot, claim);
  }
  return accepted;
}

/// The nodes on a piece's facets, and their inset points. Shapes: [n], [n, dimension].
std::pair<Tensor, Tensor> facet_nodes(const NodeSet& nodes, const BoundaryPiece& piece) {
  const Tensor is_on = (nodes.basis.points().t() == 0).index_select(0, piece.facets);
  const Tensor on =
      nodes.cells.index_select(0, piece.cells).masked_select(is_on).view({piece.cells.size(0), -1});
  const Tensor points = nodes.points.index({on});
  return {on.flatten(), points.lerp(points.mean(1, /*keepdim=*/true), node_inset).flatten(0, 1)};
}

}  // namespace

std::vector<BoundaryPiece> boundary_pieces(const WeakForm& form, const ElementMesh& mesh) {
  const int d = mesh.dimension();
  const Tensor found = (mesh.tags >= 0).nonzero();
  if (found.size(0) == 0) return {};
  const Tensor middles = mesh.points_at((1 - at::eye(d + 1, at::kDouble)) / d);
  const Tensor points = problem_points(form, middles.index({mesh.tags >= 0}));
  const std::vector<Condition>& conditions = form.conditions();
  std::vector<std::vector<double>> levels;
  levels.reserve(conditions.size());
  for (const Condition& condition : conditions) {
    levels.push_back(
        read_back(values_at(condition.where.value_or(-1), form.problem().parameters, points)));
  }

  const auto facets = found.accessor<int64_t, 2>();
  const auto tags = mesh.tags.accessor<int64_t, 2>();
  std::map<std::vector<int>, std::vector<int64_t>> groups;
  std::set<std::string> used;
  for (int64_t f = 0; f < found.size(0); ++f) {
    const std::vector<int>& parts = mesh.patches[tags[facets[f][0]][facets[f][1]]];
    if (form.is_seam(parts)) continue;
    std::vector<int> holding;
    for (int k = 0; k < std::ssize(conditions); ++k) {
      if (levels[k][f] >= 0 ||
          std::ranges::find_first_of(parts, conditions[k].parts) == parts.end())
        continue;
      holding.push_back(k);
      used.insert(conditions[k].name);
    }
    groups[holding].push_back(f);
  }
  for (const Condition& condition : conditions) {
    if (!condition.where || used.contains(condition.name)) continue;
    throw NotCovered(std::format("`{}` holds on no facet of the mesh", condition.name));
  }

  std::vector<BoundaryPiece> pieces;
  for (const auto& [holding, members] : groups) {
    const Tensor chosen = found.index_select(0, at::tensor(members, at::kLong));
    const std::string place = "at " + written_point(points[members.front()], form.problem());
    pieces.push_back({form.boundary_form(holding, place), chosen.select(1, 0).contiguous(),
                      chosen.select(1, 1).contiguous()});
  }
  return pieces;
}

BoundaryRows::BoundaryRows(const ElementSpace& space, const std::vector<BoundaryPiece>& pieces)
    : is_replaced_(at::zeros({space.size()}, at::kBool)) {
  const WeakForm& form = space.form();
  const Parameters& parameters = form.problem().parameters;
  const std::vector<Component>& components = form.components();
  const auto unknown_at = [&](int component, int64_t node) {
    return space.unknowns_of(component).const_data_ptr<int64_t>()[node];
  };
  const auto diffusing =
      static_cast<int>(std::ranges::find_if(components, &Component::diffuses) - components.begin());
  // A node and its claims, by an unknown that its periodic images share.
  std::map<int64_t, std::pair<int64_t, std::vector<Claim>>> claims;
  for (const BoundaryPiece& piece : pieces) {
    if (piece.form.essential.empty()) continue;
    const auto [nodes, places] = facet_nodes(space.nodes(), piece);
    const Tensor points = problem_points(form, places);
    const Tensor rows = at::full({std::ssize(piece.form.essential), nodes.size(0)}, -1, at::kLong);
    Nodal nodal{{form.compiled(piece.form.essential), points, {}, parameters}, {}, rows};
    for (const Operand& input : nodal.conditions.integrand().inputs) {
      nodal.inputs.push_back(space.unknowns_of(input.component).take(nodes));
    }
    nodals_.push_back(std::move(nodal));

    int64_t* row = rows.data_ptr<int64_t>();
    for (const std::map<int, Expression>& weights : piece.form.directions) {
      const Tensor directions = at::zeros({nodes.size(0), std::ssize(components)}, at::kDouble);
      for (const auto& [c, weight] : weights) {
        directions.select(1, c).copy_(values_at(weight, parameters, points));
      }
      for (int64_t n = 0; n < nodes.size(0); ++n) {
        const int64_t node = nodes.const_data_ptr<int64_t>()[n];
        const double* direction = directions.const_data_ptr<double>() + n * directions.size(1);
        auto& [its_node, its_claims] = claims[unknown_at(diffusing, node)];
        its_node = node;
        its_claims.push_back({{direction, direction + components.size()}, row++});
      }
    }
  }

  struct Mixed {
    std::vector<int64_t> to;
    std::vector<int64_t> from;
    std::vector<double> weights;
  };
  std::map<int, Mixed> mixed;  // By the component that is added to.
  for (const auto& [key, at_node] : claims) {
    const auto& [node, its_claims] = at_node;
    const std::map<int, Claim> accepted = independent_claims(its_claims);
    for (const auto& [pivot, claim] : accepted) {
      *claim.row = unknown_at(pivot, node);
      is_replaced_.data_ptr<bool>()[*claim.row] = true;
      for (int c = 0; c < std::ssize(components); ++c) {
        if (accepted.contains(c) || claim.direction[c] == 0) continue;
        mixed[c].to.push_back(unknown_at(c, node));
        mixed[c].from.push_back(*claim.row);
        mixed[c].weights.push_back(-claim.direction[c]);
      }
    }
  }
  for (const auto& [c, each] : mixed) {
    mixings_.push_back({at::tensor(each.to, at::kLong), at::tensor(each.from, at::kLong),
                        at::tensor(each.weights, at::kDouble)});
  }
}

std::vector<Tensor> BoundaryRows::inputs_of(const Nodal& nodal, const Instant& at) {
  std::vector<Tensor> inputs(nodal.inputs.size());
  std::ranges::transform(nodal.inputs, inputs.begin(),
                         [&](const Tensor& unknowns) { return at.w.take(unknowns); });
  return inputs;
}

void BoundaryRows::apply(const Tensor& residual, const Instant& at) {
  for (const auto& [to, from, weights] : mixings_) {
    residual.index_add_(0, to, weights * residual.take(from));
  }
  const Values f = span_of(residual);
  for (Nodal& nodal : nodals_) {
    const Tensor values = nodal.conditions.values(at.t, inputs_of(nodal, at));
    const int64_t* row = nodal.rows.const_data_ptr<int64_t>();
    for (const double value : span_of(values)) {
      if (*row >= 0) f[*row] = value;
      ++row;
    }
  }
}

void BoundaryRows::add_pattern(std::vector<SparsePattern>& patterns) const {
  for (const Nodal& nodal : nodals_) {
    for (const auto& [test, input] : nodal.conditions.integrand().pairs) {
      patterns.push_back({nodal.rows[static_cast<int64_t>(test)], nodal.inputs[input]});
    }
  }
}

void BoundaryRows::add_entries(std::vector<Tensor>& entries, const Instant& at) {
  for (Nodal& nodal : nodals_) {
    entries.push_back(nodal.conditions.slopes(at.t, inputs_of(nodal, at)).flatten());
  }
}

}  // namespace residua::elements
