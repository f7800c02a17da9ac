#pragma once
// What a problem's own expressions and observations say of its solution, before any training.

#include <optional>
#include <vector>

#include "equation/trained_form.hpp"
#include "pinn/structure.hpp"

namespace residua {

/// Whether it can be marched through time, window after window.
bool is_initial_value_problem(const Problem& problem);

/// By axis, in radians per unit, the wavenumber of the data: of the initial and boundary values and
/// the sources. It is at least one radian over half the axis. Data with thin layers do not count.
std::vector<double> data_wavenumbers(const Problem& problem, const Structure& structure = {});

/// Each field's offset and size. Conditions and observations give the offset, and their spread the
/// size; or else the size is the change that would balance the field's equations. Sizes that the
/// problem states are kept. Throws InputError, naming the family, if no offset is found at which
/// the residuals are finite. After an `earlier` window, its scales stand in for the conditions.
OutputScales first_scales(const Problem& problem, const Structure& structure = {},
                          const std::optional<OutputScales>& earlier = {});

}  // namespace residua
