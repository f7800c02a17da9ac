#include "jobs/training/shared_run.hpp"

#include <ATen/Parallel.h>
#include <ATen/Version.h>

#include <format>

#include "dispatch/lockstep.hpp"
#include "io/machine.hpp"
#include "jobs/identity.hpp"

namespace residua {

void require_one_job(const Ranks& ranks, const TrainingJob& job) {
  const std::string own = canonical_digest(without_data_paths(job.settings()));
  const std::string first = ranks.broadcast(own);
  together(ranks, [&] {
    if (own == first) return;
    throw InputError(
        {.cause = std::format("rank {} has other settings than rank 0, and ranks share one run",
                              ranks.rank()),
         .remedy = "give every rank the same files and flags; for several runs, use a study"});
  });
}

void make_hardware_alike(const Ranks& ranks, at::Device device) {
  if (ranks.size() == 1) return;
  at::set_num_threads(static_cast<int>(ranks.least(at::get_num_threads())));
  const std::string own = std::format("{} with {}{}", processor_name(), at::get_cpu_capability(),
                                      device.is_cpu() ? "" : " and a GPU");
  const std::string first = ranks.broadcast(own);
  together(ranks, [&] {
    if (own == first) return;
    throw InputError(
        {.cause = std::format("rank 0 has {}, but rank {} has {}, which rounds otherwise", first,
                              ranks.rank(), own),
         .remedy = "ask for nodes of one kind, as with SLURM's --constraint"});
  });
}

}  // namespace residua
