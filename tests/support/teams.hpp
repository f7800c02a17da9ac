#pragma once

#include <barrier>
#include <thread>
#include <vector>

#include "core/team.hpp"

namespace residua {

/// What each member of a team of threads gets from the same work.
inline std::vector<Tensor> in_a_team(int members, const std::function<Tensor()>& work) {
  std::barrier meeting(members);
  std::vector<Tensor> parts(members);
  std::vector<Tensor> results(members);
  const auto take_part = [&](int rank) {
    const Team team(rank, members, [&](const Tensor& x) {
      parts[rank] = x;
      meeting.arrive_and_wait();
      const Tensor sum = at::stack(parts).sum(0);
      meeting.arrive_and_wait();
      x.copy_(sum);
    });
    const Team::Use sharing(team);
    results[rank] = work();
  };
  std::vector<std::jthread> threads;
  threads.reserve(members);
  for (int rank = 0; rank < members; ++rank) threads.emplace_back(take_part, rank);
  threads.clear();
  return results;
}

}  // namespace residua
