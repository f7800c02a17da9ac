#include "methods/oracle.hpp"

#include <cmath>
#include <format>

#include "methods/conjugate_gradient.hpp"

namespace residua {
namespace {

Tensor length_of(const Tensor& v) { return dot64(v, v).sqrt(); }

/// A controller's next value. It stays as it is unless line 7 was `reached`, and the audit does not
/// move it. That timing, and the use of beta's thresholds for the damping too, are our choices.
Tensor adapt(const Tensor& value, const ControllerRule& rule, const Tensor& rho,
             const Tensor& reached) {
  const Tensor factor = at::ones_like(value)
                            .masked_fill_(rho > 0.75, rule.when_high)
                            .masked_fill_((rho < 0.25) | ~rho.isfinite(), rule.when_low);
  return at::where(reached, (value * factor).clamp(rule.min, rule.max), value);
}

ControllerRule read_rule(const Settings& table, const std::string& name, ControllerRule rule) {
  rule.start = table.number(name, rule.start, positive);
  rule.min = table.number(name + "_min", rule.min, positive);
  rule.max = table.number(name + "_max", rule.max, positive);
  if (rule.start < rule.min || rule.start > rule.max) {
    throw table.error(name,
                      std::format("{} is not between {} and {}", rule.start, rule.min, rule.max),
                      std::format("keep {0}_min <= {0} <= {0}_max", name));
  }
  return rule;
}

}  // namespace

OracleConstants OracleConstants::read(const Settings& table) {
  constexpr Range row_counts{.min = 1, .max = 1 << 20};
  OracleConstants constants;
  constants.rows = table.integer("rows", constants.rows, row_counts);
  constants.audit_rows = table.integer("audit_rows", constants.rows, row_counts);
  constants.cg_steps = table.integer("cg_steps", constants.cg_steps, {.min = 1});
  constants.min_rho = table.number("min_rho", constants.min_rho, non_negative);
  constants.beta = read_rule(table, "beta", constants.beta);
  constants.damping = read_rule(table, "damping", constants.damping);
  return constants;
}

Tensor is_certified(const Proposal& proposal) {
  // The step is checked as a tensor of its own: a difference of float32 parameters lacks the
  // digits.
  const Tensor& s = proposal.step;
  const Tensor length = length_of(s);
  const Tensor mismatch = length_of(s + proposal.metric(proposal.direction));
  return proposal.valid & length.isfinite() & (mismatch <= 1e-4 * length + 1e-9);
}

Alignment align(const Linearisation& rows, const Metric& metric, const Tensor& lambda,
                int64_t steps, const std::optional<FactoredMetric>& factored) {
  const Tensor b = rows.residual();
  const auto transposed = [&](const Tensor& q) { return rows.apply_transposed(q.to(b.dtype())); };
  // For SGD, Kron and the identity, the matrix is cheaper on Allen-Cahn from a width of about 130.
  std::optional<Tensor> gram = factored ? rows.gram_if_cheaper(*factored, steps) : std::nullopt;
  if (gram) gram = gram->tril() + gram->tril(-1).t();
  const auto system = [&](const Tensor& q) {
    const Tensor product = gram ? gram->mv(q.to(b.dtype())) : rows.apply(metric(transposed(q)));
    return product.to(at::kDouble).addcmul(lambda, q);
  };
  const Tensor ct_z =
      transposed(conjugate_gradient(system, b.to(at::kDouble), steps, rows.is_recordable()));
  return {.d = -metric(ct_z), .ct_z = ct_z};
}

Tensor audit_resolution(const Tensor& changes, const std::vector<int64_t>& family_rows) {
  constexpr double delta = 0.05;
  Tensor sum = at::zeros({}, changes.options());
  for (const Tensor& family :
       family_rows.empty() ? std::vector{changes} : changes.split_with_sizes(family_rows)) {
    // A row's part is its change over m_k, so R_k = m_k (max - min).
    sum += family.size(0) * (family.max() - family.min()).square();
  }
  return (std::log(1 / delta) / 2 * sum).sqrt();
}

Oracle::Oracle(const OracleConstants& constants, at::Device device)
    : constants_(constants),
      beta_(at::full({}, constants.beta.start, at::device(device).dtype(at::kDouble))),
      damping_(at::full_like(beta_, constants.damping.start)) {}

OracleOutcome Oracle::correct(const Tensor& theta, const Proposal& proposal,
                              const Constraints& constraints, const RandomStream& random) {
  // 2. certify: |s + B u| <= 1e-4 |s| + 1e-9. There is no falling back to B = I.
  if (!proposal.metric) return {theta, Line::certify};
  const Tensor& s = proposal.step;
  const Tensor certified = is_certified(proposal);

  // 3. linearise: Phi = b'b / 2,  c = C'b
  const auto support = constraints.draw(constants_.rows, random.child("support"));
  const auto rows = support->linearise(theta);
  const Tensor b = rows->residual();
  const Tensor phi = energy(b);
  const Tensor c = rows->apply_transposed(b);

  // 4. trigger: h = c's > 0
  const Tensor h = dot64(c, s);
  const std::vector<double> early = read_back(at::stack({certified, h > 0}));
  if (early[0] == 0) return {theta, Line::certify};
  if (early[1] == 0) return {theta, Line::trigger};

  // From here every line is computed, and the gates are read together at the end.
  // 5. align: kappa = -c'd > 0
  const Alignment full = direction(*rows, c, proposal);
  const Tensor kappa = -dot64(c, full.d);
  const Tensor aligned = kappa > 0;

  // 6. bound: alpha = min(h / kappa, beta |s|_P / |d|_P),  |s|_P^2 = -s'u,  |d|_P^2 = -d'C'z
  const Tensor cancelling = h / (kappa + 1e-30);
  const Tensor u = constants_.ablation == Ablation::identity ? -s : proposal.direction;
  const Tensor authority = constants_.ablation == Ablation::unbounded
                               ? cancelling
                               : beta_ * (dot64(s, u) / dot64(full.d, full.ct_z)).sqrt();
  const Tensor d = full.d * at::minimum(cancelling, authority);
  const Tensor corrected = theta + d;

  // 7. validate: pred = -c'd - |C d|^2 / 2 > 0,  ared = Phi - Phi(theta + d) > 0,  rho >= 0.1
  const Tensor predicted = -dot64(c, d) - energy(rows->apply(d));
  const Tensor actual = phi - energy(support->residual(corrected));
  const Tensor rho = actual / predicted;
  const Tensor validated = (predicted > 0) & (actual > 0) & (rho >= constants_.min_rho);
  beta_ = adapt(beta_, constants_.beta, rho, aligned);
  damping_ = adapt(damping_, constants_.damping, rho, aligned);

  // 8. audit: Phi(theta + d) <= Phi(theta) on independent rows
  const auto [audited, resolution] = audit(theta, corrected, constraints, random.child("audit"));

  const std::vector<double> late =
      read_back(at::stack({aligned, validated, audited, authority < cancelling, resolution}));
  if (late[0] == 0) return {theta, Line::align};
  if (late[1] == 0) return {theta, Line::validate};
  const auto resolved = std::isnan(late[4]) ? std::nullopt : std::optional(late[4]);
  if (late[2] == 0) return {theta, Line::audit, false, resolved};
  // 9. commit
  return {corrected, Line::commit, late[3] != 0, resolved};
}

Alignment Oracle::direction(const Linearisation& rows, const Tensor& c,
                            const Proposal& proposal) const {
  const bool is_euclidean = constants_.ablation == Ablation::identity;
  const Metric metric = is_euclidean ? Metric(std::identity()) : proposal.metric;
  const Tensor bc = metric(c);
  if (constants_.ablation == Ablation::first_order) return {.d = -bc, .ct_z = c};
  // lambda = lambda_rel (c'B c) / (b'b)
  const Tensor lambda = damping_ * dot64(c, bc) / (2 * energy(rows.residual()));
  return align(rows, metric, lambda, constants_.cg_steps,
               is_euclidean ? FactoredMetric() : proposal.factored);
}

Oracle::Audit Oracle::audit(const Tensor& theta, const Tensor& corrected,
                            const Constraints& constraints, const RandomStream& random) const {
  if (constants_.ablation == Ablation::no_audit) {
    return {.is_passed = at::ones_like(beta_, at::kBool), .resolution = at::full_like(beta_, NAN)};
  }
  const auto rows = constraints.draw(constants_.audit_rows, random);
  const Tensor after = rows->residual(corrected).to(at::kDouble);
  const Tensor before = rows->residual(theta).to(at::kDouble);
  const Tensor reached = energy(after);
  const Tensor changes = (after.square() - before.square()) / 2;
  return {.is_passed = reached.isfinite() & (reached <= energy(before)),
          .resolution = audit_resolution(changes, rows->family_rows()) / changes.sum().abs()};
}

State Oracle::state() const {
  State state;
  state.put("beta", beta_);
  state.put("damping", damping_);
  return state;
}

void Oracle::restore(const State& state) {
  state.copy_to("beta", beta_);
  state.copy_to("damping", damping_);
}

}  // namespace residua
