#pragma once

#include <mpi.h>

#include <cstdint>

#include "core/team.hpp"

namespace residua {

/// The ranks of a communicator as a Team. Its sums spin while they wait, as they are brief.
class MpiTeam {
 public:
  /// What this rank has summed so far.
  struct Traffic {
    std::int64_t sums = 0;
    double bytes = 0;
    /// In those sums, which includes waiting for slower ranks.
    double seconds = 0;
  };

  /// The communicator must outlive this object, and carry no other collectives meanwhile.
  explicit MpiTeam(MPI_Comm comm);
  MpiTeam(const MpiTeam&) = delete;
  MpiTeam& operator=(const MpiTeam&) = delete;
  ~MpiTeam() = default;

  const Team& team() const { return team_; }
  const Traffic& traffic() const { return traffic_; }

 private:
  Team team_;
  Traffic traffic_;
};

}  // namespace residua
