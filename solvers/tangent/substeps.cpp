#include "solvers/tangent/substeps.hpp"

#include <cmath>
#include <format>

namespace residua {
namespace {

/// The fewest substeps that are stable at a frame. Not finite if the frame is not.
double stable_substeps(const ExplicitScheme& scheme, const Tensor& frame) {
  return std::floor(scheme.courant(frame) / scheme.limit) + 1;
}

double magnitude(const Tensor& frame) { return frame.norm().item<double>(); }

class AutomaticMap final : public FrameMap {
 public:
  AutomaticMap(ExplicitScheme scheme, const Timeline& time, Tensor initial)
      : scheme_(std::move(scheme)),
        time_(time),
        initial_(std::move(initial)),
        fewest_(static_cast<int64_t>(stable_substeps(scheme_, initial_))),
        map_(scheme_.map(fewest_)) {}

  Tensor lift(const Tensor& frames) const override { return map_->lift(frames); }

  void seek(int64_t interval) override { interval_ = interval; }

  Tensor advance(const Tensor& w) override {
    prepare();
    return interval_ == 0 && w.equal(initial_) ? second_frame_.clone() : map_->advance(w);
  }

  Linearisation linearise(const Tensor& w, const Tensor& z) override {
    prepare();
    return map_->linearise(w, z);
  }

 private:
  /// What the choice needs of one direct solve.
  struct Trial {
    Tensor second_frame;
    Tensor judged;  ///< The last frame, or all of them.
    bool has_margin = true;
  };

  Trial try_substeps(int64_t substeps) {
    map_ = scheme_.map(substeps);
    std::vector<Tensor> frames = {initial_};
    bool has_margin = true;
    for (int64_t k = 0; k < time_.intervals(); ++k) {
      map_->seek(k);
      frames.push_back(map_->advance(frames.back()));
      if (!(2 * stable_substeps(scheme_, frames.back()) <= substeps)) has_margin = false;
    }
    return {.second_frame = frames[1],
            .judged = time_.judges_all_frames ? at::stack(frames) : frames.back(),
            .has_margin = has_margin};
  }

  void prepare() {
    if (!second_frame_.defined()) choose();
    map_->seek(interval_);
  }

  void choose() {
    if (failure_) throw SolveFailure(*failure_);
    // A solution that has all but died away is judged against this size instead of its own.
    const double negligible = 1e-6 * magnitude(initial_);
    int64_t substeps = fewest_;
    Trial coarse = try_substeps(substeps);
    double change = NAN;
    while (2 * substeps * time_.intervals() <= scheme_.most) {
      substeps *= 2;
      const Trial fine = try_substeps(substeps);
      const double difference = magnitude(fine.judged - coarse.judged);
      const double size = std::max(magnitude(fine.judged), negligible);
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

  ExplicitScheme scheme_;
  Timeline time_;
  Tensor initial_;
  int64_t fewest_;
  int64_t interval_ = 0;
  std::unique_ptr<FrameMap> map_;
  Tensor second_frame_;          // Phi(initial), once the choice is made.
  std::optional<Stop> failure_;  // Kept, since the search that ends in it is long.
};

}  // namespace

void require_stable(const ExplicitScheme& scheme, const Timeline& time, const Tensor& initial) {
  const double fewest = stable_substeps(scheme, initial);
  if (time.substeps && !(fewest <= *time.substeps)) {
    throw InputError(
        {.place = "`substeps`",
         .cause = std::format("{} is unstable for {}: {} is {:.3g}, and must stay below {}",
                              *time.substeps, scheme.subject, scheme.formula,
                              scheme.courant(initial) / *time.substeps, scheme.limit),
         .remedy = std::format("raise `substeps` to at least {:.6g}, and better to twice that; or "
                               "leave it out, to have it chosen per case",
                               fewest)});
  }
  if (const double steps = 2 * fewest * time.intervals();
      !time.substeps && !(steps <= scheme.most)) {
    throw InputError(
        {.place = "`duration`",
         .cause = std::format("{:.6g} would take {:.3g} time steps for {}, and the limit is {}",
                              time.duration, steps, scheme.subject, scheme.most),
         .remedy = "check that the duration, the lengths and the inputs are in the same units"});
  }
}

std::unique_ptr<FrameMap> frame_map(const ExplicitScheme& scheme, const Timeline& time,
                                    const Tensor& initial) {
  require_stable(scheme, time, initial);
  if (time.substeps) return scheme.map(*time.substeps);
  return std::make_unique<AutomaticMap>(scheme, time, initial);
}

SolveFailure unstable_anchor(const std::string& peak, int64_t substeps, double excess) {
  return SolveFailure(
      {.solver = "the tangent solve",
       .reason =
           std::format("the anchor reaches {}, where {} substeps are unstable", peak, substeps),
       .residual = NAN,
       .remedy = std::format("if a model is far off, use the medoid anchor; otherwise raise "
                             "`substeps` to at least {:.6g}",
                             std::floor(substeps * excess) + 1)});
}

}  // namespace residua
