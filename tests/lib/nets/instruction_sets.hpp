#pragma once

#include <vector>

#include "nets/instruction_set.hpp"

namespace residua {

/// All that this processor has.
inline std::vector<InstructionSet> instruction_sets() {
  std::vector sets{InstructionSet::generic, InstructionSet::avx2, InstructionSet::avx512};
  std::erase_if(sets, [](InstructionSet set) { return set > best_instruction_set(); });
  return sets;
}

}  // namespace residua
