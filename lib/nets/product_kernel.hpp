#pragma once

#include <cstdint>

#include "nets/instruction_set.hpp"

namespace residua {

/// What becomes of a product P, [m, n].
enum class ProductUse {
  store,  ///< out = P.
  add,    ///< out += P.
  pair,   ///< out_i += sum_j P_ij D_ij.
};

/// P = A (q * B) + b on raw memory, for A [m, k] and B [k, n].
///
/// It exists beside the BLAS because a layer's products are thin, and each is followed or preceded
/// by a pointwise pass. Here A is read where it lies, those passes happen in registers, and the
/// speed does not depend on who made the processor.
template <class T>
struct RawProduct {
  ProductUse use;
  std::int64_t n;
  std::int64_t k;
  const T* a;
  std::int64_t a_row_stride;
  std::int64_t a_column_stride;  ///< One of the two must be 1.
  const T* b;                    ///< Contiguous, as are `d` and `out`.
  T* out;
  const T* d = nullptr;
  /// Null, or the weights of B's rows, which repeat after `points` of them.
  const T* q = nullptr;
  /// Null, or what is added to P's first `points` rows.
  const T* bias = nullptr;
  std::int64_t points = 0;

  /// Computes P's rows from `begin` to `end`.
  void compute(InstructionSet set, std::int64_t begin, std::int64_t end) const;
};

}  // namespace residua
