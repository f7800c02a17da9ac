#pragma once

#include <functional>

#include "core/tensor.hpp"

namespace residua {

/// Processes that train one network together. All of them take every step, on the same numbers.
/// Only passes over points are divided, and the parts are summed.
class Team {
 public:
  /// Replaces a contiguous host tensor by its sum over all members, with the same bits on each.
  using HostSum = std::function<void(const Tensor&)>;

  /// One process.
  Team() = default;
  Team(int64_t rank, int64_t size, HostSum sum) : rank_(rank), size_(size), sum_(std::move(sum)) {}

  int64_t rank() const { return rank_; }
  int64_t size() const { return size_; }

  /// Consecutive items, which may be none.
  struct Share {
    int64_t first;
    int64_t count;
  };
  /// This member's part of n items.
  Share share_of(int64_t n) const;

  /// Replaces x, on any device, by its sum over all members. Collective, as are the next two.
  void sum(const Tensor& x) const;
  /// The same for a square matrix, of which only the lower triangle matters.
  void sum_lower(const Tensor& x) const;
  /// Every member's share, end to end. Shapes: [..., share_of(n).count] -> [..., n].
  Tensor joined(const Tensor& own, int64_t n) const;

  /// While alive, the team is this thread's `current_team()`. The team must outlive it.
  class Use {
   public:
    explicit Use(const Team& team);
    Use(const Use&) = delete;
    Use& operator=(const Use&) = delete;
    ~Use();

   private:
    const Team* before_;
  };

 private:
  int64_t rank_ = 0;
  int64_t size_ = 1;
  HostSum sum_{};
};

/// By default this process alone.
const Team& current_team();

}  // namespace residua
