#include "jobs/training/trainability.hpp"

#include <utility>

#include "core/error.hpp"
#include "pinn/gauss_newton/first_guess.hpp"
#include "pinn/structure.hpp"

namespace residua {

void require_trainable(const TrainingJob& job, const std::string& file) {
  try {
    if (job.gauss_newton()) {
      structure_of(job.problem(), is_initial_value_problem(job.problem()));
    } else if (job.recipe().batch.physics) {
      require_plain_structure(job.problem());
    }
  } catch (const InputError& error) {
    Fault fault = error.fault();
    fault.file = file;
    throw InputError(std::move(fault));
  }
}

}  // namespace residua
