#pragma once
// The default ranking of a batch of cases: improve each one's proxy until its order is settled.
//
// With d = y_j - y_i, an error e of the proxy changes the gap S_i - S_j by 2 <e, d>. A pair is
// *decided* if its gap exceeds the doubt that the solver's estimates of e leave.

#include <functional>
#include <optional>

#include "rank/model_distances.hpp"
#include "rank/proxies.hpp"

namespace residua {

/// What is known of the order of N models in B cases. Tensors are on the CPU. A case that has no
/// proxy is NaN, and so is the score of a model that is not usable.
struct SettledOrder {
  Tensor proxy;        ///< Shape: [B, task].
  Tensor scores;       ///< Shape: [B, N].
  Tensor decided;      ///< Shape: [B, N, N], bool, symmetric, and false on the diagonal.
  Tensor proxy_error;  ///< An estimate of |C u - q|. Shape: [B].
  Tensor reducible;    ///< The part of it that more work would reduce. Shape: [B].
  /// Losses that differ by no more are tied: 1e-6 |q|^2, or a thousandth of the median score if
  /// that is less. Shape: [B].
  Tensor tie_tolerance;
  /// Of the last proxy. Where there is a failure and also a proxy, a later solve failed.
  std::vector<ProxyStatus> status;
};

class OrderSettler {
 public:
  /// Every case has a usable model. The data may lie `discrepancy` times the solution's norm from
  /// the equation's solution; where that is known, it stands for the solver's `input_errors` and
  /// `alternatives` too. The work on fields is done on `device`.
  /// Shapes: [B, N, task], [B, N] bool.
  OrderSettler(ProxySolver& solver, const Tensor& tasks, const Tensor& usable,
               std::optional<double> discrepancy, at::Device device);

  /// Improves each proxy until every pair is decided, tied, or beyond the reach of more work.
  void settle();
  /// Improves each proxy once more, if the solver can.
  void improve_again();

  SettledOrder order() const;
  const ModelDistances& models() const { return models_; }

 private:
  /// Of the fields of one kind of error, their norms and their inner products with each y_i - q.
  struct Projections {
    Tensor norms;  // [B, k]
    Tensor along;  // [B, k, N]

    void set(const Tensor& cases, const Tensor& fields, const Tensor& gaps, const Tensor& weights);
  };
  /// Of some pairs: |S_i - S_j|, and the doubts that more work would and would not reduce.
  struct Margins {
    Tensor gap;
    Tensor reducible;
    Tensor fixed;
  };
  /// Takes a value of each model to the pairs' differences. Shapes: [B, N] -> [B, pairs...].
  using Differences = std::function<Tensor(const Tensor&)>;

  /// Asks again for each case that is not at its limit, and for which a finite size is `wanted`.
  /// Returns whether there was any. Shape: [B].
  bool improve(const Tensor& wanted);
  void take(const Proxies& found, const std::vector<int64_t>& asked);
  /// The estimate of the error that more work would reduce. Shape: [B].
  Tensor own_error() const { return errors_.norms.sum(1) + undirected_; }
  /// A discrepancy is a share of the data's norm, which a wrong equation's proxy may fall far short
  /// of. Shape: [B].
  Tensor discrepancy_norm() const { return discrepancy_.value_or(0) * size_.maximum(medoid_size_); }
  Margins margins(const Tensor& distances, const Differences& differences) const;
  /// The size of `errors` that each case still needs, or infinity. Shape: [B].
  Tensor needed_errors() const;

  ProxySolver& solver_;
  std::optional<double> discrepancy_;
  std::vector<int64_t> task_shape_;
  Tensor usable_;
  Tensor weights_;  // [B, 1, n]
  Tensor tasks_;    // [B, N, n]
  ModelDistances models_;

  Tensor proxy_;  // [B, n]
  Tensor size_;   // |q|
  Tensor medoid_size_;
  Tensor scores_;      // [B, N]
  Tensor undirected_;  // [B]
  Tensor next_work_;   // [B]
  Projections errors_;
  Projections input_errors_;
  Projections alternatives_;
  std::vector<ProxyStatus> status_;
};

}  // namespace residua
