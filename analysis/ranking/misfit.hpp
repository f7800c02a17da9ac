#pragma once

#include <functional>
#include <string>

#include "io/hdf5_reader.hpp"

namespace residua {

/// The cases of a ranking in which the correction dwarfs the spread among the models: all of them
/// then miss the declared equation in the same way. Models that coincide have no spread to judge
/// by, an outlier spoils the correction itself, and a ranking may lack these figures: such cases
/// are not counted.
int64_t count_misfits(const Hdf5Reader& ranking);
/// The same, from a ranking's datasets by name.
int64_t count_misfits(const std::function<Tensor(const std::string&)>& dataset);

/// What to tell the user if so many of the ranked cases are misfits, or nothing if they are few.
std::string misfit_warning(int64_t misfits, int64_t ranked);

}  // namespace residua
