#include "solvers/discretization/elements/integral.hpp"

#include <petscdt.h>

#include <algorithm>

namespace residua::elements {
namespace {

/// Barycentric points and weights on the reference simplex. Shapes: [n, dimension + 1], [n].
std::pair<Tensor, Tensor> gauss_rule(int dimension, int degree) {
  const PetscLock lock;
  Owned<PetscQuadrature, PetscQuadratureDestroy> rule;
  check(PetscDTSimplexQuadrature(dimension, degree, PETSCDTSIMPLEXQUAD_DEFAULT, rule.put()));
  PetscInt count = 0;
  const double* points = nullptr;
  const double* weights = nullptr;
  check(PetscQuadratureGetData(rule.get(), nullptr, nullptr, &count, &points, &weights));
  // PETSc's simplex has edges from -1 to 1.
  const auto copy = [](const double* data, int64_t size) {
    return at::tensor(at::ArrayRef<double>(data, size), at::kDouble);
  };
  const Tensor reference = (copy(points, count * dimension).view({count, dimension}) + 1) / 2;
  return {at::cat({1 - reference.sum(1, /*keepdim=*/true), reference}, 1),
          copy(weights, count) / (1 << dimension)};
}

/// The nodes of cells, in the order that they have once a given corner changes place with the
/// first.
Tensor turned(const NodeSet& nodes, const Tensor& cells, const Tensor& corners) {
  Tensor chosen = nodes.cells.index_select(0, cells);
  if (!corners.defined()) return chosen;
  std::vector<int64_t> orders;
  for (int k = 0; k <= nodes.basis.dimension(); ++k) {
    for (Lagrange::Node node : nodes.basis.nodes()) {
      std::swap(node[0], node[k]);
      orders.push_back(nodes.basis.index_of(node));
    }
  }
  const Tensor by_corner = at::tensor(orders, at::kLong).view({-1, nodes.basis.size()});
  return chosen.gather(1, by_corner.index_select(0, corners));
}

Tensor run_kernel(Kernel& kernel, int64_t outputs, int64_t points, double t,
                  const std::vector<Tensor>& inputs) {
  std::vector<const double*> arrays(inputs.size());
  std::ranges::transform(inputs, arrays.begin(), [](const Tensor& x) { return span_of(x).data(); });
  Tensor values = at::empty({outputs, points}, at::kDouble);
  kernel(t, arrays, values.data_ptr<double>());
  return values;
}

}  // namespace

BoundIntegrand::BoundIntegrand(Integrand integrand, Tensor points, Tensor normals,
                               const Parameters& parameters)
    : integrand_(std::move(integrand)), points_(std::move(points)), normals_(std::move(normals)) {
  bind(parameters);
}

void BoundIntegrand::bind(const Parameters& parameters) {
  const auto coordinates = [&](int axis, double* values) {
    const int normal = axis - WeakForm::first_normal;
    at::from_blob(values, {points_.size(0)}, at::kDouble)
        .copy_(normal < 0 ? points_.select(1, axis) : normals_.select(1, normal));
  };
  integrand_.values.bind(parameters, points_.size(0), coordinates);
  integrand_.slopes.bind(parameters, points_.size(0), coordinates);
}

Tensor BoundIntegrand::values(double t, const std::vector<Tensor>& inputs) {
  return run_kernel(integrand_.values, std::ssize(integrand_.tests), points_.size(0), t, inputs);
}

Tensor BoundIntegrand::slopes(double t, const std::vector<Tensor>& inputs) {
  return run_kernel(integrand_.slopes, std::ssize(integrand_.pairs), points_.size(0), t, inputs);
}

Integral::Integral(const ElementSpace& space, const std::vector<WeakTerm>& terms,
                   const Tensor& cells, const Tensor& facets) {
  const WeakForm& form = space.form();
  const Lagrange& basis = space.nodes().basis;
  const int d = form.dimension();
  auto [places, weights] = gauss_rule(facets.defined() ? d - 1 : d, 2 * basis.degree());
  if (facets.defined()) places = at::constant_pad_nd(places, {1, 0});

  for (int c = 0; c < std::ssize(form.components()); ++c) {
    const NodeSet& own = space.nodes_of(c);
    tables_.push_back(
        at::cat({own.basis.tabulate(places).unsqueeze(0), own.basis.gradients(places)}));
    unknowns_.push_back(space.unknowns_of(c).take(turned(own, cells, facets)));
  }
  const Tensor shapes = space.nodes().points.index({turned(space.nodes(), cells, facets)});
  const Tensor jacobians =
      at::einsum("rqn,cna->racq", {basis.gradients(places), shapes - shapes.slice(1, 0, 1)});
  const auto [determinants, inverses] = determinants_and_inverses(jacobians);
  inverses_ = inverses.contiguous();
  weights_ = (determinants.abs() * weights).contiguous();
  Tensor normals;
  if (facets.defined()) {
    // Minus the gradient of the first barycentric coordinate, whose length also scales the area.
    const Tensor outward = inverses_.sum(1);
    const Tensor lengths = outward.square().sum(0).sqrt();
    weights_ *= lengths;
    normals = (outward / lengths).flatten(1).t();
  }
  const Tensor points = basis.tabulate(places).matmul(shapes).flatten(0, 1);
  integrand_.emplace(form.compiled(terms), problem_points(form, points), normals,
                     form.problem().parameters);
  const Integrand& integrand = integrand_->integrand();
  for (int64_t k = 0; const auto& [test, input] : integrand.pairs) {
    blocks_[{integrand.tests[test].component, integrand.inputs[input].component}].push_back(k++);
  }
}

std::vector<Tensor> Integral::inputs_at(const Instant& at) const {
  std::map<std::pair<int, bool>, Tensor> tabulated;
  std::vector<Tensor> inputs;
  for (const auto& [c, along, is_rate] : integrand_->integrand().inputs) {
    const Tensor& state = is_rate ? at.rate : at.w;
    if (!state.defined()) {
      inputs.push_back(at::zeros_like(weights_));
      continue;
    }
    Tensor& reference = tabulated[{c, is_rate}];
    if (!reference.defined()) {
      reference =
          state.take(unknowns_[c]).expand({tables_[c].size(0), -1, -1}).bmm(tables_[c].mT());
    }
    if (!along) {
      inputs.push_back(reference[0]);
      continue;
    }
    const Tensor slope = inverses_[*along][0] * reference[1];
    for (int64_t r = 1; r < inverses_.size(1); ++r) {
      slope.addcmul_(inverses_[*along][r], reference[r + 1]);
    }
    inputs.push_back(slope);
  }
  return inputs;
}

std::pair<int64_t, Tensor> Integral::lift(const Operand& operand) const {
  if (operand.along) return {1, inverses_[*operand.along]};
  return {0, at::ones({1, 1, 1}, at::kDouble)};
}

void Integral::add_to(const Tensor& residual, const Instant& at) {
  const Tensor values = integrand_->values(at.t, inputs_at(at));
  std::map<int, Tensor> loads;  // By component. Shape: [1 + dimension, n, points].
  for (int64_t k = 0; const Operand& test : integrand_->integrand().tests) {
    Tensor& load = loads[test.component];
    if (!load.defined()) {
      load = at::zeros({inverses_.size(0) + 1, weights_.size(0), weights_.size(1)}, at::kDouble);
    }
    const auto [first, factors] = lift(test);
    load.narrow(0, first, factors.size(0))
        .addcmul_(factors, values[k++].view_as(weights_).mul_(weights_));
  }
  for (const auto& [c, load] : loads) {
    const Tensor by_cell = load[0].mm(tables_[c][0]);
    for (int64_t r = 1; r < load.size(0); ++r) by_cell.addmm_(load[r], tables_[c][r]);
    residual.index_add_(0, unknowns_[c].flatten(), by_cell.flatten());
  }
}

void Integral::add_pattern(std::vector<SparsePattern>& patterns) const {
  for (const auto& [block, slopes] : blocks_) {
    const std::vector<Tensor> both = at::broadcast_tensors(
        {unknowns_[block.first].unsqueeze(2), unknowns_[block.second].unsqueeze(1)});
    patterns.push_back({both[0].flatten(), both[1].flatten()});
  }
}

void Integral::add_entries(std::vector<Tensor>& entries, const Instant& at, double shift) {
  const Integrand& integrand = integrand_->integrand();
  const Tensor slopes = integrand_->slopes(at.t, inputs_at(at));
  for (const auto& [block, indices] : blocks_) {
    // K_ij = sum over r, s and the points of G_rs (d_r phi_i) (d_s phi_j), where d_0 is the value.
    std::map<std::pair<int64_t, int64_t>, Tensor> g;
    for (const int64_t k : indices) {
      const Operand& input = integrand.inputs[integrand.pairs[k].second];
      const auto [first_r, by_r] = lift(integrand.tests[integrand.pairs[k].first]);
      const auto [first_s, by_s] = lift(input);
      const Tensor weighted = slopes[k].view_as(weights_) * weights_ * (input.is_rate ? shift : 1);
      for (int64_t r = 0; r < by_r.size(0); ++r) {
        for (int64_t s = 0; s < by_s.size(0); ++s) {
          Tensor& sum = g[{first_r + r, first_s + s}];
          if (!sum.defined()) sum = at::zeros_like(weights_);
          sum.addcmul_(weighted * by_r[r], by_s[s]);
        }
      }
    }
    std::vector<Tensor> factors;
    std::vector<Tensor> products;
    for (const auto& [orders, sum] : g) {
      factors.push_back(sum);
      products.push_back((tables_[block.first][orders.first].unsqueeze(2) *
                          tables_[block.second][orders.second].unsqueeze(1))
                             .flatten(1));
    }
    entries.push_back(at::cat(factors, 1).mm(at::cat(products)).flatten());
  }
}

}  // namespace residua::elements
