#pragma once
// The five-stage SDIRK method of order four in Hairer and Wanner's "Solving Ordinary Differential
// Equations II".

#include <array>

namespace residua::sdirk {

inline constexpr int stages = 5;
inline constexpr double diagonal = 1.0 / 4;  // gamma
inline constexpr std::array<double, stages> stage_times = {1.0 / 4, 3.0 / 4, 11.0 / 20, 1.0 / 2, 1};
inline constexpr std::array<std::array<double, stages - 1>, stages> tableau = {{
    {},
    {1.0 / 2},
    {17.0 / 50, -1.0 / 25},
    {371.0 / 1360, -137.0 / 2720, 15.0 / 544},
    {25.0 / 24, -49.0 / 48, 125.0 / 16, -85.0 / 12},
}};

/// Its weights, less those of the embedded method of order three.
inline constexpr std::array<double, stages> error_weights = {-3.0 / 16, -27.0 / 32, 25.0 / 32, 0,
                                                             1.0 / 4};

}  // namespace residua::sdirk
