#pragma once

#include <vector>

#include "analysis/ranking/sample.hpp"

namespace residua {

/// `margins`: the accuracy of each scoring on the non-tie pairs of these batches, in each decile of
/// the margin |L_i - L_j|. Deciles end on a logarithmic grid with steps of 0.2%, so that no margin
/// has to be kept.
Table margin_table(const std::vector<const Observation*>& batches,
                   const std::vector<Scoring>& scorings);

}  // namespace residua
