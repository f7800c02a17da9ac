#pragma once
// Where PDEBench's files keep the numbers of their equations. All errors are InputError.

#include <optional>
#include <string>

#include "jobs/ranking/library_file.hpp"

namespace residua {

/// The inputs but `initial` with which the released diffusion-reaction file was made.
CaseInputs pdebench_two_field_parameters();

/// One of those inputs, from the YAML in the attribute `config` of a sample's group.
double configured_parameter(const Hdf5Reader& file, const std::string& group,
                            const std::string& input);

/// The number after `key` in a name such as 1D_Burgers_Sols_Nu0.01.hdf5, or else the root attribute
/// `key`.
std::optional<double> number_in_name(const Hdf5Reader& file, const std::string& key);

/// Of a flow: "periodic" or "outflow". Only the file's name says.
std::string boundary_in_name(const Path& path);

}  // namespace residua
