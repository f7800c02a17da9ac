#pragma once

#include <map>
#include <string>

#include "io/hdf5_reader.hpp"

namespace residua {

/// Every dataset of numbers in a file, at any depth, by name. With each comes the lesser of float32
/// and float64 that loses nothing of it.
std::map<std::string, at::ScalarType> numeric_datasets(const Hdf5Reader& reader);

}  // namespace residua
