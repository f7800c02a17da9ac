#pragma once
// The attributes that data sets leave unsaid. A physics has those that its family reads.

#include <string>
#include <vector>

#include "core/value.hpp"

namespace residua::fitting {

struct NumberAttribute {
  std::string name{};
  double usual = 1;
  /// The attribute whose value it shares, unless the examples tell them apart.
  std::string follows{};
  /// A convention and its value, without which it has no meaning.
  std::pair<std::string, std::string> only_with{};
};

struct ConventionAttribute {
  std::string name{};
  /// The simplest first.
  std::vector<std::string> options{};
};

inline const std::vector<NumberAttribute> number_attributes = {
    {.name = "duration"},
    {.name = "wall_offset", .usual = 0, .only_with = {"grid", "cell_centred"}},
    {.name = "length"},
    {.name = "length_x"},
    {.name = "length_y", .follows = "length_x"},
    {.name = "heat_ratio", .usual = 5.0 / 3},
};

inline const std::vector<ConventionAttribute> convention_attributes = {
    {"grid", {"nodes", "omit_far_boundary", "cell_centred"}},
    {"face_average", {"arithmetic", "harmonic"}},
    {"boundary", {"periodic", "outflow"}},
};

/// The attributes, with a usual value for each that the physics requires and they lack. One frame
/// of the data has `frame_axes` axes. Throws InputError.
Value with_required_attributes(Value attributes, int64_t frame_axes);

}  // namespace residua::fitting
