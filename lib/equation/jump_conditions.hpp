#pragma once
// A problem with regions, as one in which each region has its own copy of every field. Field f of
// region r has the index r F + f, where the problem has F fields.
//
// Each stiff field has one more copy after those, which gives its derivatives in space and is tied
// to the first by equations of its own. One copy cannot serve: its errors would be multiplied by
// the contrast in every flux, and so in the level that the fluxes determine.
//
// The conditions between regions follow from the equations alone, which must hold as distributions.
// Across an interface of normal n, the sum of factor d(flux)/d(axis) holds a delta function unless
// the sum of factor n_axis [flux] is zero, where [.] is the jump and a factor is its two sides'
// mean. A bare derivative counts as the divergence of the one below it, and the same then holds for
// the fluxes themselves. So diff(k*u_x, x) gives [k u_x] = 0 and [u] = 0.

#include <memory>
#include <vector>

#include "equation/regions.hpp"

namespace residua {

struct SplitProblem {
  /// Each family is there once for each region that it has points in, under its own name, and the
  /// conditions on interfaces follow the boundary families. It has no transforms and no scores.
  Problem problem{};
  /// By family: where it holds, or null for observations. Empty if there is one region.
  std::vector<std::shared_ptr<const Locus>> loci{};
};

/// The problem itself, if there is one region. The regions must outlive the result.
SplitProblem split_by_regions(const Problem& problem, const Regions& regions);

/// By copy, the field that it is one of.
std::vector<int> copied_fields(const Regions& regions, int fields);
/// A problem with those copies for fields, and without families or transforms.
Problem with_copied_fields(const Problem& problem, const Regions& regions);
/// An expression in one region's copies of the fields, with the problem's transforms applied.
Expression in_region(const Expression& expression, const Problem& problem, const Regions& regions,
                     int region);

/// The conditions that one equation puts on an interface, with those of the highest order first.
/// Each has the equation's units. Those that name no field are among them.
std::vector<Expression> jump_conditions(const Expression& equation, const Problem& problem,
                                        const Regions& regions, const Interface& interface);

/// Whether a flux jumps even if the fields are smooth, so that the equations say more than their
/// residuals do at any point.
bool has_jumping_flux(const Problem& problem, const Regions& regions, const Interface& interface);

/// Throws InputError if a flux jumps at a place that depends on a field or a learned parameter, or
/// so that a delta function is lost, multiplies what it makes jump, or would be part of a field.
void refuse_untrainable_jumps(const Problem& problem, const Regions& regions);

}  // namespace residua
