#pragma once
// Jets through a narrow network on a CPU. With a dozen units to a layer, a vector of neighbouring
// units is half empty, so here a vector holds neighbouring points, and each few vectors go through
// the whole network while they are in the nearest cache. JetPass is the plain twin.

#include "nets/instruction_set.hpp"
#include "nets/jet_shape.hpp"
#include "nets/weights.hpp"

namespace residua {

/// Whether these functions serve: for a chain of narrow sine, tanh or linear layers with biases, in
/// float64 on the CPU.
bool is_narrow(const Weights& weights);

/// As `output_jets`.
Tensor narrow_output(const Weights& weights, const JetShape& shape, const Tensor& points,
                     InstructionSet set = best_instruction_set());

/// As `write_jacobian`.
void write_narrow_jacobian(const Weights& weights, const JetShape& shape, const Tensor& points,
                           const Tensor& seeds, const Tensor& transposed,
                           InstructionSet set = best_instruction_set());

}  // namespace residua
