#pragma once

#include "jobs/prediction/block_values.hpp"

namespace residua {

/// Writes a grid as lines, quadrilaterals or hexahedra, a mesh as its simplices, and scattered
/// points as vertices. Components such as u and v, or qx and qy, are also written as a vector.
///
/// Several times, or else several values of one parameter, make a series: NAME.pvd, which lists
/// NAME_0000.vtu and so on. Returns the files, with that one first. Throws InputError.
std::vector<Path> write_vtk(BlockValues values, const Problem& problem, const Output& out);

}  // namespace residua
