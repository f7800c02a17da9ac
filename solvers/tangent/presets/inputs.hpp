#pragma once
// Checks of a library that several physics make. All throw InputError.

#include "solvers/tangent/family.hpp"

namespace residua {

/// A scalar input. `meaning` completes the remedy "give the positive ...".
double positive_input(const CaseInputs& inputs, const std::string& name, std::string_view meaning);
double non_negative_input(const CaseInputs& inputs, const std::string& name,
                          std::string_view meaning);

/// The attributes `length_x` and, for a second axis, `length_y`.
std::vector<double> read_lengths(const Settings& attributes, std::size_t axes);

/// The attribute `task_points`: for all axes of space or for each, at least the models' points.
std::vector<int64_t> read_task_points(const Settings& attributes,
                                      const std::vector<int64_t>& model);

/// The last axis of a prediction must hold these fields. `hint` ends the remedy.
void require_fields(const Settings& attributes, at::IntArrayRef prediction,
                    const std::vector<std::string>& fields, std::string_view hint = "");

}  // namespace residua
