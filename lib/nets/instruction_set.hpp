#pragma once
// One binary serves every x86-64 processor: a kernel is compiled for each instruction set, and the
// choice is made at run time.

#include <string_view>

namespace residua {

/// In rising order: a processor that has one has those before it.
enum class InstructionSet { generic, avx2, avx512 };

/// The best that this processor has. LibTorch's ATEN_CPU_CAPABILITY=avx2 or default lowers it.
InstructionSet best_instruction_set();

std::string_view name_of(InstructionSet set);

constexpr int vector_bytes(InstructionSet set) { return 16 << static_cast<int>(set); }

// Each calls `work.run<BYTES>()`, compiled whole for an instruction set with vectors of BYTES.
// The work is taken by value, so that the compiler knows no store can change it.

#ifdef __x86_64__
template <class Work>
[[gnu::flatten, gnu::noinline,
  gnu::target("avx512f,avx512dq,fma")]] void run_with_avx512(Work work) {
  work.template run<64>();
}

template <class Work>
[[gnu::flatten, gnu::noinline, gnu::target("avx2,fma")]] void run_with_avx2(Work work) {
  work.template run<32>();
}
#endif

template <class Work>
void run_with([[maybe_unused]] InstructionSet set, const Work& work) {
#ifdef __x86_64__
  if (set == InstructionSet::avx512) return run_with_avx512(work);
  if (set == InstructionSet::avx2) return run_with_avx2(work);
#endif
  work.template run<16>();
}

}  // namespace residua
