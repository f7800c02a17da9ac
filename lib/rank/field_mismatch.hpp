#pragma once

#include "core/error.hpp"

namespace residua {

/// Predictions whose last axis does not hold the fields of their physics.
class FieldMismatch : public InputError {
 public:
  using InputError::InputError;
};

}  // namespace residua
