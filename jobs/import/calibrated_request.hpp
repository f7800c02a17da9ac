#pragma once

#include "jobs/import/import_request.hpp"

namespace residua {

/// The request with its `calibration_file` read, and the settings there among its own. Throws
/// InputError if that is for another physics, or if the two disagree.
ImportRequest with_calibration(ImportRequest request);

}  // namespace residua
