#include "solvers/tangent/substeps.hpp"

#include <cmath>
#include <format>

namespace residua {
namespace {

/// h times the rate at frame k, if one step spanned the whole frame interval.
double courant(const StepScheme& scheme, const Timeline& time, int64_t k, const Tensor& frame) {
  return time.spacing() * scheme.rate(time.steps(1).time_at(k), frame);
}

/// The fewest substeps that are stable there. Not finite if that number is not.
double stable_substeps(const StepScheme& scheme, double courant) {
  return std::floor(courant / scheme.limit) + 1;
}

class SubstepMap {
 public:
  SubstepMap(StepScheme scheme, const Timeline& time, Tensor initial)
      : scheme_(std::move(scheme)), time_(time), initial_(std::move(initial)) {}

  FrameStep operator()(int64_t k, const Tensor& w, const Tensor& z) {
    if (failure_) throw SolveFailure(*failure_);
    if (!map_) time_.substeps ? use(*time_.substeps) : choose();
    if (z.defined()) {
      require_stable_anchor(courant(scheme_, time_, k, w));
    } else if (k == 0 && second_frame_.defined() && w.equal(initial_)) {
      return {second_frame_.clone()};
    }
    return map_(k, w, z);
  }

 private:
  /// What the choice needs of one direct solve.
  struct Trial {
    Tensor second_frame;
    Tensor judged;  ///< The last frame, or all of them.
    bool has_margin = true;
  };

  void use(int64_t substeps) {
    substeps_ = substeps;
    map_ = scheme_.map(time_.steps(substeps));
  }

  void require_stable_anchor(double number) const {
    const double fewest = stable_substeps(scheme_, number);
    if (!(fewest > substeps_)) return;  // A rate that is not a number shows in the result.
    throw SolveFailure(
        {.solver = "the tangent solve",
         .reason = std::format("{} substeps are unstable at the anchor, where {} reaches {:.3g}",
                               substeps_, scheme_.formula, number / substeps_),
         .residual = NAN,
         .remedy = std::format("if a model is far off, use the medoid anchor; otherwise raise "
                               "`substeps` to at least {:.6g}",
                               fewest)});
  }

  Trial try_substeps(int64_t substeps) {
    use(substeps);
    std::vector<Tensor> frames = {initial_};
    bool has_margin = true;
    for (int64_t k = 0; k < time_.intervals(); ++k) {
      frames.push_back(map_(k, frames.back(), {}).value);
      const double fewest = stable_substeps(scheme_, courant(scheme_, time_, k + 1, frames.back()));
      if (!(2 * fewest <= substeps)) has_margin = false;
    }
    return {.second_frame = frames[1],
            .judged = time_.judges_all_frames ? at::stack(frames) : frames.back(),
            .has_margin = has_margin};
  }

  void choose() {
    // A solution that has all but died away is judged against this size instead of its own.
    const double negligible = 1e-6 * initial_.norm().item<double>();
    auto substeps =
        static_cast<int64_t>(stable_substeps(scheme_, courant(scheme_, time_, 0, initial_)));
    Trial coarse = try_substeps(substeps);
    double change = NAN;
    while (2 * substeps * time_.intervals() <= scheme_.most) {
      substeps *= 2;
      const Trial fine = try_substeps(substeps);
      const double difference = (fine.judged - coarse.judged).norm().item<double>();
      const double size = std::max(fine.judged.norm().item<double>(), negligible);
      if (fine.has_margin && difference <= time_.tolerance * size) {
        second_frame_ = fine.second_frame;
        return;
      }
      change = difference / size;
      coarse = fine;
    }
    failure_ =
        Stop{.solver = "the choice of `substeps`",
             .reason = "halving the time step still changes the last frame",
             .step = substeps * time_.intervals(),
             .residual = change,
             .remedy =
                 "check the units of the inputs, and that the grid resolves the solution; or set "
                 "`substeps` yourself"};
    throw SolveFailure(*failure_);
  }

  StepScheme scheme_;
  Timeline time_;
  Tensor initial_;
  int64_t substeps_ = 0;
  FrameMap map_;                 // Made on first use.
  Tensor second_frame_;          // Phi(initial), if the choice has found it.
  std::optional<Stop> failure_;  // Kept, since the search that ends in it is long.
};

}  // namespace

void require_stable(const StepScheme& scheme, const Timeline& time, const Tensor& initial) {
  const double number = courant(scheme, time, 0, initial);
  const double fewest = stable_substeps(scheme, number);
  if (time.substeps && !(fewest <= *time.substeps)) {
    throw InputError(
        {.place = "`substeps`",
         .cause = std::format("{} is unstable for {}: {} is {:.3g}, and must stay below {}",
                              *time.substeps, scheme.subject, scheme.formula,
                              number / *time.substeps, scheme.limit),
         .remedy = std::format("raise `substeps` to at least {:.6g}, and better to twice that; or "
                               "leave it out, to have it chosen per case{}",
                               fewest, scheme.hint)});
  }
  if (const double steps = 2 * fewest * time.intervals();
      !time.substeps && !(steps <= scheme.most)) {
    throw InputError(
        {.place = "`duration`",
         .cause = std::format("{:.6g} would take {:.3g} time steps for {}, and the limit is {}",
                              time.duration, steps, scheme.subject, scheme.most),
         .remedy = "check that the duration, the lengths and the inputs are in the same units" +
                   scheme.hint});
  }
}

FrameMap frame_map(const StepScheme& scheme, const Timeline& time, const Tensor& initial) {
  require_stable(scheme, time, initial);
  return std::bind_front(&SubstepMap::operator(),
                         std::make_shared<SubstepMap>(scheme, time, initial));
}

}  // namespace residua
