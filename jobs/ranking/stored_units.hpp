#pragma once

#include "core/settings.hpp"
#include "core/tensor.hpp"

namespace residua {

/// How a data set stores a quantity: its value in the equation is scale * stored + offset.
struct StoredUnits {
  double scale = 1;
  double offset = 0;

  bool operator==(const StoredUnits&) const = default;

  /// In float64, unless nothing changes.
  Tensor to_physical(const Tensor& stored) const {
    return *this == StoredUnits() ? stored : stored.to(at::kDouble) * scale + offset;
  }
};

/// From two keys that may be absent. Throws InputError.
inline StoredUnits read_units(const Settings& table, const char* scale, const char* offset) {
  StoredUnits units;
  if (table.has(scale)) units.scale = table.number(scale, 1);
  if (table.has(offset)) units.offset = table.number(offset, 0);
  if (units.scale == 0) throw table.error(scale, "is 0", "give the factor, or leave it out for 1");
  return units;
}

/// The units of the true solutions that go with a library, from its attributes.
inline StoredUnits read_truth_units(const Settings& attributes) {
  return read_units(attributes, "truth_scale", "truth_offset");
}

}  // namespace residua
