// The constants were chosen on Burgers and Allen-Cahn alone, with a seed that no study uses.
// Preferring large residuals resolves Burgers' shock, the bend allows steps several times as long,
// and a fixed small damping stalls where the native steps have left the network far off. The
// families' weights stay as they are at the fork.

#include "methods/polish.hpp"

#include <cmath>
#include <format>

namespace residua {
namespace {

/// What the damping is multiplied by after each of Polish::lengths.
constexpr std::array damping_factors = {2.0, 0.5, 0.8, 1.0};
/// The step h of the difference that gives the residuals' curvature along p.
constexpr double probe = 0.3;

}  // namespace

PolishConstants PolishConstants::read(const Settings& table) {
  PolishConstants c;
  c.rows = table.integer("rows", c.rows, {.min = 1, .max = 1 << 14});
  c.pool = table.integer("pool", c.pool, {.min = 1, .max = 64});
  c.search_rows = table.integer("search_rows", 2 * c.rows, {.min = 1, .max = 1 << 20});
  c.momentum = table.number("momentum", c.momentum, below_one);
  c.damping = table.number("damping", c.damping, positive);
  c.damping_min = table.number("damping_min", std::min(c.damping_min, c.damping), positive);
  c.damping_max = table.number("damping_max", std::max(c.damping_max, c.damping), positive);
  if (c.damping < c.damping_min || c.damping > c.damping_max) {
    throw table.error(
        "damping",
        std::format("{} is not between {} and {}", c.damping, c.damping_min, c.damping_max),
        "keep damping_min <= damping <= damping_max");
  }
  return c;
}

Polish::Polish(const PolishConstants& constants, at::Device device)
    : constants_(constants),
      taken_(at::zeros({std::ssize(lengths)}, at::device(device).dtype(at::kLong))) {
  restart();
}

void Polish::restart() {
  const at::TensorOptions options = taken_.options().dtype(at::kDouble);
  p_ = at::zeros({0}, options);
  damping_ = at::full({}, constants_.damping, options);
  has_stalled_ = at::zeros({}, taken_.options());
}

Tensor Polish::step(const Tensor& theta, const Constraints& constraints,
                    const RandomStream& random) {
  // 1. Draw rows, and form b and C. A small lambda magnifies the rounding of float32.
  const auto support =
      constraints.draw_where_large(constants_.rows, random.child("rows"), theta, constants_.pool);
  const auto rows = support->linearise_precisely(theta);
  const Tensor b = rows->residual();
  const DampedSolver solve(*rows, damping_ * energy(b));

  // 2. p <- mu p + C'(C C' + lambda I)^-1 (b - mu C p)
  const Tensor carried =
      p_.numel() == 0 ? at::zeros_like(theta, b.options()) : constants_.momentum * p_.to(b.dtype());
  const Tensor p = carried + solve(b - rows->apply(carried));
  p_ = at::where(p.sum().isfinite(), p, 0).to(at::kDouble);

  // 3. b(theta - a p) = b - a C p + a^2 k + ..., so bend the path by the q with C q = k.
  const Tensor probed = support->residual((theta - probe * p).to(theta.dtype()));
  const Tensor q = geodesic_bend(solve, b, probed, rows->apply(p), probe);

  // 4. Take the best of theta - a p - a^2 q on independent rows.
  const auto search = constraints.draw(constants_.search_rows, random.child("search"));
  std::vector<Tensor> trials;
  std::vector<Tensor> energies;
  for (const double a : lengths) {
    trials.push_back(a == 0 ? theta : (theta - a * p - a * a * q).to(theta.dtype()));
    energies.push_back(energy(search->residual(trials.back())));
  }
  const Tensor choice = at::stack(energies).nan_to_num(INFINITY, INFINITY).argmin(0, true);
  adapt(choice);
  return at::stack(trials).index_select(0, choice).squeeze(0);
}

void Polish::adapt(const Tensor& choice) {
  const Tensor factors = upload(at::tensor(at::ArrayRef(damping_factors)), damping_.options());
  damping_ = (damping_ * factors.index_select(0, choice).squeeze(0))
                 .clamp(constants_.damping_min, constants_.damping_max);
  // One failed search may be the rows' noise. After two, the momentum itself is at fault.
  const Tensor stalls = (choice == 0).squeeze(0).to(at::kLong);
  p_ *= 1 - stalls * has_stalled_;
  has_stalled_ = stalls;
  taken_.index_add_(0, choice, at::ones_like(choice));
}

State Polish::state() const {
  State state;
  state.put("p", p_);
  state.put("damping", damping_);
  state.put("has_stalled", has_stalled_);
  state.put("taken", taken_);
  return state;
}

void Polish::restore(const State& state) {
  p_ = at::empty(state.at("p").sizes(), p_.options());
  state.copy_to("p", p_);
  state.copy_to("damping", damping_);
  state.copy_to("has_stalled", has_stalled_);
  state.copy_to("taken", taken_);
}

}  // namespace residua
