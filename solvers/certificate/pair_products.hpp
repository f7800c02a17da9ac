#pragma once

#include <span>
#include <vector>

#include "core/tensor.hpp"
#include "solvers/certificate/interval.hpp"

namespace residua {

/// Encloses (a_j - a_i)'(b_j - b_i) for all pairs of rows, from one product of matrices. It assumes
/// only that BLAS takes each entry as a sum of n products of doubles: in any order, fused or not,
/// and in any mode of rounding and flushing. Each a and b may have been rounded once.
class PairProducts {
 public:
  /// Shapes: [N, n], [N, n].
  PairProducts(const Tensor& a, const Tensor& b)
      : length_(a.size(1)),
        table_(a.mm(b.t())),
        entries_(table_.accessor<const double, 2>()),
        a_norms_(norms_of(a)),
        b_norms_(norms_of(b)) {}

  Interval between(int64_t i, int64_t j) const {
    // By Cauchy-Schwarz, this bounds the magnitudes of all 4 n products.
    const Interval size = (a_norms_[i] + a_norms_[j]) * (b_norms_[i] + b_norms_[j]);
    const double sum = (entries_[i][i] - entries_[i][j]) + (entries_[j][j] - entries_[j][i]);
    return rounded_sum(sum, size.upper, length_ + 2);
  }

 private:
  /// Upper bounds. None is below 2^-400, so that the allowance for rounding also covers whatever
  /// is lost where a denormal number counts as zero.
  static std::vector<Interval> norms_of(const Tensor& rows) {
    const Tensor sums = rows.square().sum(1);
    std::vector<Interval> norms;
    for (const double sum : std::span(sums.const_data_ptr<double>(), sums.numel())) {
      norms.emplace_back((root_of(rounded_sum(sum, sum, rows.size(1))) + 0x1p-400).upper);
    }
    return norms;
  }

  int64_t length_;
  Tensor table_;
  at::TensorAccessor<const double, 2> entries_;
  std::vector<Interval> a_norms_;
  std::vector<Interval> b_norms_;
};

}  // namespace residua
