#pragma once

#include "operators/generator.hpp"

namespace residua {

/// Unforced Burgers on [0, 1) up to t = 0.5, from u_0 = B s(K). The field s(K) has sine and cosine
/// modes j = 1..K with standard normal coefficients over j, and is scaled to unit RMS.
///
///                 K    B, uniform    nu, log-uniform
///     training    4    0.3 to 0.6    0.01 to 0.03
///     shifted     8    0.6 to 0.8    0.006 to 0.01
///
/// The frequency shift changes K, and the parameter shift B and nu. A network sees u_0 and log nu,
/// and its output channel k is frame k minus u_0.
std::unique_ptr<CaseGenerator> read_burgers_cases(const Settings& grids);

}  // namespace residua
