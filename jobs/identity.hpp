#pragma once
// What makes two sets of resolved settings the same, for task identities, caches and resuming.

#include <string>

#include "core/value.hpp"

namespace residua {

/// The one form of all values that mean the same: 2.0 is 2, and a table's keys are sorted. Only
/// [equations], [initial] and [score] keep their order, which numbers the families and the scores.
Value canonical(const Value& value);

/// SHA-256 of the canonical form, in hexadecimal.
std::string canonical_digest(const Value& value);

}  // namespace residua
