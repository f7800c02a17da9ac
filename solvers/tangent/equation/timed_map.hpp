#pragma once

#include "solvers/tangent/shooting.hpp"

namespace residua {

/// A map of equal steps for equations that may name the time, on frames that are already lifted.
class TimedMap : public FrameMap {
 public:
  TimedMap(double start, double interval, int64_t substeps)
      : start_(start), interval_(interval), substeps_(substeps) {}

  Tensor lift(const Tensor& frames) const final { return frames; }
  void seek(int64_t interval) final { crossing_ = interval; }

 protected:
  double start() const { return start_; }
  int64_t substeps() const { return substeps_; }
  /// h.
  double step_size() const { return interval_ / static_cast<double>(substeps_); }
  /// The time so many steps into the interval to be crossed.
  double time_at(double steps) const {
    return start_ + interval_ * static_cast<double>(crossing_) + step_size() * steps;
  }

 private:
  double start_;
  double interval_;
  int64_t substeps_;
  int64_t crossing_ = 0;
};

}  // namespace residua
