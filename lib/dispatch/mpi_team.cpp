#include "dispatch/mpi_team.hpp"

#include "core/progress.hpp"

namespace residua {

MpiTeam::MpiTeam(MPI_Comm comm) {
  int rank = 0;
  int size = 1;
  MPI_Comm_rank(comm, &rank);
  MPI_Comm_size(comm, &size);
  team_ = Team(rank, size, [this, comm](const Tensor& x) {
    TORCH_CHECK(x.scalar_type() == at::kFloat || x.scalar_type() == at::kDouble,
                "ranks sum float32 and float64 alone");
    const Stopwatch clock;
    for (const Tensor& part : x.view(-1).split(1 << 30)) {  // MPI counts in an int.
      MPI_Allreduce(MPI_IN_PLACE, part.data_ptr(), static_cast<int>(part.numel()),
                    x.scalar_type() == at::kFloat ? MPI_FLOAT : MPI_DOUBLE, MPI_SUM, comm);
    }
    ++traffic_.sums;
    traffic_.bytes += static_cast<double>(x.nbytes());
    traffic_.seconds += clock.seconds();
  });
}

}  // namespace residua
