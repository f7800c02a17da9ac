#pragma once

#include <memory>

#include "core/team.hpp"
#include "methods/constraints.hpp"

namespace residua {

/// The support `whole`, of m rows, with its passes divided among a team. This member computes
/// `own`, which holds the rows at `places` ([any], int64, on the rows' device), and every row has
/// one owner. Vectors of m or of P entries are whole on every member. All calls are collective.
std::unique_ptr<Support> shared_support(const Team& team, std::unique_ptr<Support> whole, int64_t m,
                                        std::unique_ptr<Support> own, Tensor places);

}  // namespace residua
