#include "pinn/gauss_newton/window_fit.hpp"

#include <bit>
#include <cmath>

#include "equation/roots.hpp"

namespace residua {
namespace {

/// A condition's part of the trace of C'C, over that of all equations.
constexpr double condition_trace = 3;
/// The most that a family of observations may add to the loss, over what the other families do.
constexpr double data_loss_share = 0.01;

Tensor by_family(const Problem& problem, at::Device device, const auto& number_of) {
  std::vector<double> numbers;
  numbers.reserve(problem.families.size());
  for (const Family& family : problem.families) numbers.push_back(number_of(family));
  return upload(at::tensor(numbers), at::device(device).dtype(at::kDouble));
}

/// a / b, or 0 where b is 0.
Tensor share_or_zero(const Tensor& a, const Tensor& b) { return (a / b).nan_to_num(0, 0, 0); }

Tensor random_signs(const Tensor& like, RandomStream random) {
  return upload(2.0 * random.below(2, like.sizes()).to(at::kDouble) - 1, like.options());
}

Handover handover_from(const TrainedWindow* before, const Problem& part, at::Device device) {
  if (!before) return {};
  return predicted_by(before->network, upload(before->theta, at::device(device).dtype(at::kDouble)),
                      before->trained(part).problem);
}

SplitProblem posed_for(const FittedWindow& window, const Problem& part) {
  SplitProblem split = window.trained(with_viscosity(part, window.viscosity));
  split.problem = with_clamped_roots(std::move(split.problem));
  return split;
}

}  // namespace

WindowFit::WindowFit(const Problem& part, const FittedWindow& window, const TrainedWindow* before,
                     at::Device device)
    : WindowFit(part, window, handover_from(before, part, device), device) {}

WindowFit::WindowFit(const Problem& part, const FittedWindow& window, Handover handover,
                     at::Device device)
    : structure_(window.structure),
      split_(posed_for(window, part)),
      problem_(split_.problem),
      network_(window.network),
      collocation_(split_, structure_->layers, network_, std::move(handover), device),
      is_equation_(
          by_family(problem_, device, [](const Family& f) { return f.role == Role::equation; })),
      is_data_(by_family(problem_, device, [](const Family& f) { return f.role == Role::data; })),
      squared_responses_(at::zeros_like(is_data_)),
      traces_(at::zeros_like(is_data_)),
      data_share_(at::ones_like(is_data_)) {
  if (window.densities.numel() > 0) collocation_.set_densities(window.densities);
  if (window.data_shares.numel() == is_data_.numel())
    data_share_ = upload(window.data_shares, is_data_.options());
  const Tensor theta = upload(window.theta, is_data_.options());
  iterate_ = {.theta = theta,
              .damping = at::full({}, window.damping, theta.options()),
              .step = at::zeros_like(theta)};
}

Tensor WindowFit::family_weights() const {
  const Tensor equations = share_or_zero(is_equation_ / is_equation_.sum(), traces_);
  const Tensor conditions =
      share_or_zero(condition_trace * (1 - is_equation_) * (squared_responses_ > 0), traces_);
  const Tensor w = equations + conditions * data_share_;
  return share_or_zero(w, (w * traces_).sum());
}

Tensor WindowFit::unit_traces(const Collocation::Draw& draw, const Linearisation& rows,
                              const Tensor& w, int products, RandomStream random) const {
  const Tensor& theta = iterate_.theta;
  Tensor squares = at::zeros_like(rows.residual());
  for (int k = 0; k < products; ++k) {
    squares += rows.apply(random_signs(theta, random.child(k))).square();
  }
  std::vector<Tensor> sums = squares.split_with_sizes(draw.counts);
  for (Tensor& sum : sums) sum = sum.sum();
  return share_or_zero(at::stack(sums), products * w);
}

void WindowFit::scan_unknowns(const Support& support, const Tensor& b) {
  constexpr int farthest = 46;  // Twenty orders of magnitude, for a parameter with one bound.
  constexpr double least_gain = 0.8;
  for (const Slot& unknown : network_.unknowns()) {
    const Tensor from = iterate_.theta;
    Tensor best = least_gain * energy(residual_or_worse(support, from, b));
    for (int distance = 1; distance <= farthest; ++distance) {
      for (const int direction : {1, -1}) {
        const Tensor x = from.clone();
        unknown.of(x).add_(direction * distance / unknown_pace);
        const Tensor reached = energy(residual_or_worse(support, x, b));
        const Tensor is_better = reached < best;
        best = at::where(is_better, 0.99 * reached, best);
        iterate_.theta = at::where(is_better, x, iterate_.theta);
      }
    }
  }
}

Collocation::Draw WindowFit::draw(int64_t rows, const RandomStream& random) {
  if (steps_ % 4 == 0) squared_responses_ = collocation_.squared_responses(iterate_.theta);
  if (steps_ == 0) {
    const Tensor w = share_or_zero(at::ones_like(traces_), squared_responses_);
    const Collocation::Draw few = collocation_.draw(iterate_.theta, w, 256, random.child("first"));
    traces_ = unit_traces(few, *few.support->linearise_precisely(iterate_.theta), w, 8,
                          random.child("first traces"));
  }
  return draw_again(rows, random.child("rows"));
}

WindowFit::Report WindowFit::step(int64_t rows, double longest, const RandomStream& random) {
  const Collocation::Draw draw = this->draw(rows, random);
  const Tensor w = family_weights();
  const auto linearised = draw.support->linearise_precisely(iterate_.theta);
  const DampedSolver solve(*linearised, iterate_.damping, 0);
  iterate_ = levenberg_marquardt_step(iterate_, *draw.support, *linearised, solve, longest);
  // A row's leverage is how far the fit follows noise in it. Where that is large, rows are too few.
  const Tensor b = linearised->residual();
  const Tensor leverages =
      linearised->apply(solve(random_signs(b, random.child("leverages")))).square();
  const Tensor masses =
      share_or_zero(leverages, leverages.sum()) + 0.3 * share_or_zero(b.abs(), b.abs().sum());
  ++steps_;
  if (steps_ >= 8 && std::has_single_bit(static_cast<std::uint64_t>(steps_))) {
    scan_unknowns(*draw.support, linearised->residual());
  }

  const Tensor losses = share_or_zero(draw.mean_squares, squared_responses_);
  // An equation counts as it weighs against the others.
  const Tensor by_response = w * squared_responses_ * is_equation_;
  const Tensor shares =
      at::where(is_equation_ > 0, share_or_zero(by_response, by_response.max()), data_share_);
  // Points that are left out as not finite must not pass for fitted ones.
  const Tensor residual = (losses * shares).sum().sqrt().maximum(draw.not_finite.max() - 0.02);
  traces_ = traces_.lerp(unit_traces(draw, *linearised, w, 1, random.child("traces")), 0.1);
  if (problem_.families.back().role == Role::data) {
    const Tensor weighted = w * draw.mean_squares;
    const Tensor wanted =
        share_or_zero(data_loss_share * (weighted * (1 - is_data_)).sum(), weighted);
    // At their least shares, noisy families still have equal losses, and so weigh by their noise.
    const Tensor unshared =
        (weighted / data_share_).masked_fill((is_data_ * weighted == 0) | (wanted >= 1), INFINITY);
    const Tensor least = 1e-6 * (unshared.min() / unshared).nan_to_num(0).clamp_min(1e-4);
    data_share_ =
        (data_share_ * wanted.clamp(0.5, 2).pow(0.5 * is_data_)).maximum(least).clamp_max(1);
  }

  const std::vector<double> seen = read_back(
      at::cat({losses, w * squared_responses_, masses, draw.points.flatten(), residual.view(1)}));
  const std::span rest = std::span(seen).subspan(2 * losses.size(0));
  collocation_.adapt(draw, rest.subspan(masses.size(0), draw.points.numel()),
                     rest.first(masses.size(0)));
  const auto part = [&, count = losses.size(0)](int64_t k) {
    return std::vector(seen.begin() + k * count, seen.begin() + (k + 1) * count);
  };
  return {.residual = seen.back(),
          .families = names_of(problem_.families),
          .losses = part(0),
          .weights = part(1)};
}

void WindowFit::store(FittedWindow& window) const {
  const std::vector<Tensor> seen =
      at::tensor(read_back(at::cat({iterate_.theta, data_share_, iterate_.damping.view(1)})))
          .split_with_sizes({iterate_.theta.size(0), data_share_.size(0), 1});
  window.theta = seen[0].clone();
  window.data_shares = seen[1];
  window.damping = seen[2].item<double>();
  window.densities = collocation_.densities();
}

State WindowFit::state() const {
  State state;
  state.put("densities", collocation_.densities());
  state.put("steps", steps_);
  state.put("parameters", iterate_.theta);
  state.put("damping", iterate_.damping);
  state.put("step", iterate_.step);
  state.put("squared_responses", squared_responses_);
  state.put("traces", traces_);
  state.put("data_share", data_share_);
  return state;
}

void WindowFit::restore(const State& state) {
  const auto stored = [&](const char* name) {
    return upload(state.at(name).clone(), traces_.options());
  };
  collocation_.set_densities(state.at("densities"));
  steps_ = state.count("steps");
  iterate_ = {.theta = stored("parameters"), .damping = stored("damping"), .step = stored("step")};
  squared_responses_ = stored("squared_responses");
  traces_ = stored("traces");
  data_share_ = stored("data_share");
}

}  // namespace residua
