#include "core/team.hpp"

#include <utility>

namespace residua {
namespace {

thread_local const Team* team_in_use = nullptr;

}  // namespace

Team::Share Team::share_of(int64_t n) const {
  const int64_t first = n * rank_ / size_;
  return {.first = first, .count = n * (rank_ + 1) / size_ - first};
}

void Team::sum(const Tensor& x) const {
  if (size_ == 1) return;
  // Not every MPI can read a GPU's memory.
  const Tensor host = x.cpu().contiguous();
  sum_(host);
  if (!host.is_same(x)) x.copy_(x.is_cpu() ? host : upload(host, x.options()));
}

void Team::sum_lower(const Tensor& x) const {
  // A CPU's band of rows stays in its cache. A GPU is waited for once.
  const int64_t band = x.is_cpu() ? 64 : x.size(0);
  for (int64_t first = 0; first < x.size(0) && size_ > 1; first += band) {
    sum(x.slice(0, first, first + band).slice(1, 0, first + band));
  }
}

Tensor Team::joined(const Tensor& own, int64_t n) const {
  if (size_ == 1) return own;
  const auto [first, count] = share_of(n);
  const Tensor all = at::constant_pad_nd(own, {first, n - first - count});
  sum(all);
  return all;
}

Team::Use::Use(const Team& team) : before_(std::exchange(team_in_use, &team)) {}

Team::Use::~Use() { team_in_use = before_; }

const Team& current_team() {
  static const Team alone;
  return team_in_use ? *team_in_use : alone;
}

}  // namespace residua
