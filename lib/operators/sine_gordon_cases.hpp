#pragma once

#include "operators/generator.hpp"

namespace residua {

/// Sine-Gordon on [0, 2 pi) up to t = 2, from u_0 = B s(K) and an independent v_0 = 0.5 s(K).
/// All parameters are uniform.
///
///                 K    B             c             mu
///     training    4    0.5 to 1.5    0.8 to 1.2    0.5 to 1.5
///     shifted     7    1.5 to 2      the same      1.5 to 2.5
///
/// A network sees u_0, v_0, c and mu. Its outputs are the frames after the first minus the initial
/// state: u and v of frame 1, then of frame 2, and so on.
std::unique_ptr<CaseGenerator> read_sine_gordon_cases(const Settings& grids);

}  // namespace residua
