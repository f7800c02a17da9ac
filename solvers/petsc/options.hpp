#pragma once

#include <string>
#include <vector>

namespace residua {

/// PETSc's options that can change a result, as {"-ts_rtol 1e-8"}, whether they came from the
/// command line, from PETSC_OPTIONS or from an options file. Those that only print, such as
/// -ts_monitor, are left out. Without a live Runtime there are none.
std::vector<std::string> numerical_petsc_options();

}  // namespace residua
