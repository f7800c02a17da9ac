#pragma once

#include <array>

#include "core/tensor.hpp"
#include "nets/instruction_set.hpp"
#include "nets/jet_math.hpp"

namespace residua {

/// A kernel's operands: tensors [channel, point, width] of one type, contiguous along the width.
/// An output may be the same tensor as an input.
template <class Kernel>
struct Operands {
  std::array<Tensor, Kernel::inputs> in;
  std::array<Tensor, Kernel::outputs> out;
};

/// Whether `run_fused` serves a device: the CPU, and a GPU if residua was built with CUDA.
bool has_fused_kernels(at::Device device);

/// One pass over the operands: vectorised on a CPU, and one launch on a GPU.
template <class Kernel>
void run_fused(const JetShape& shape, const Operands<Kernel>& operands,
               InstructionSet set = best_instruction_set());

/// The same in plain ATen operations, on any device.
template <class Kernel>
void run_plain(const JetShape& shape, const Operands<Kernel>& operands) {
  struct Math {
    static Tensor tanh(const Tensor& x) { return x.tanh(); }
  };
  std::array<Jet<Tensor>, Kernel::inputs> in;
  std::array<Jet<Tensor>, Kernel::outputs> out;
  for (int k = 0; k < Kernel::inputs; ++k) {
    std::ranges::copy(operands.in[k].unbind(), in[k].begin());
  }
  Kernel::template apply<Math>(shape, in.data(), out.data());
  std::array<Tensor, Kernel::outputs> results;
  for (int k = 0; k < Kernel::outputs; ++k) {
    results[k] = at::stack(at::TensorList(out[k].data(), shape.channels));
  }
  for (int k = 0; k < Kernel::outputs; ++k) operands.out[k].copy_(results[k]);
}

template <class Kernel>
void run(const JetShape& shape, const Operands<Kernel>& operands) {
  if (has_fused_kernels(operands.out[0].device())) {
    run_fused(shape, operands);
  } else {
    run_plain(shape, operands);
  }
}

}  // namespace residua
