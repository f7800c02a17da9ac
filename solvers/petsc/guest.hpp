#pragma once

namespace residua {

/// In place of a Runtime, for a host such as Python that may use MPI or PETSc itself. It starts
/// whichever of them is not running, unless it has done so already, and leaves the environment and
/// the signal handlers as they were. Solves then use this process alone.
void start_as_guest();

/// Ends what that call started. It must come before the host's MPI_Finalize to have any effect.
void leave_as_guest();

}  // namespace residua
