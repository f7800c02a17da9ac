#include "nets/instruction_set.hpp"

#include <ATen/Version.h>

#include <string>

namespace residua {

InstructionSet best_instruction_set() {
  static const InstructionSet best = [] {
    const std::string name = at::get_cpu_capability();
    if (name == "AVX512") return InstructionSet::avx512;
    return name == "AVX2" ? InstructionSet::avx2 : InstructionSet::generic;
  }();
  return best;
}

std::string_view name_of(InstructionSet set) {
  if (set == InstructionSet::avx512) return "AVX-512";
  return set == InstructionSet::avx2 ? "AVX2" : "generic";
}

}  // namespace residua
