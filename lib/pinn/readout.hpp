#pragma once

#include <optional>
#include <vector>

#include "equation/program.hpp"
#include "nets/jet_pass.hpp"

namespace residua {

/// E expressions in the fields and their derivatives, read off a network: residuals, or scores.
/// The network carries only the channels that they need. The fields after the network's outputs
/// are its unknowns, as in `through_network`.
class Readout {
 public:
  /// The expressions at n points, with what their Jacobian needs.
  struct Trace {
    JetPass pass;
    Tensor values;                 ///< Shape: [E, n].
    std::vector<Tensor> partials;  ///< One [n] per term.
    const Network* network = nullptr;
  };

  Readout(const std::vector<Expression>& expressions, const Parameters& parameters);

  const JetShape& shape() const { return shape_; }
  /// E.
  int64_t size() const { return size_; }

  /// Any number of points, in bounded memory. Shapes: [n, axes] -> [E, n].
  Tensor values(const Weights& weights, const Tensor& points) const;

  Trace trace(const Weights& weights, const Tensor& points) const;
  /// The Jacobian of the rows sum_e mix[e, i] values[e, i], with `mix`, [E, n], held constant.
  FactoredJacobian jacobian(const Trace& trace, const Tensor& mix) const;
  /// sum <- sum + the gradient of the sum of those rows, [P].
  void add_gradient(const Trace& trace, const Tensor& mix, const Tensor& sum) const;
  /// Writes the transposed Jacobian by theta of the E n rows scale[e, i] values[e, i], with zero
  /// for a slope that is not finite, and returns the values. Shapes: [n, axes], [E, n], [P, E, n].
  Tensor write_jacobian(const Weights& weights, const Tensor& points, const Tensor& scale,
                        const Tensor& transposed) const;

 private:
  /// The dependence of one expression on one derivative.
  struct Term {
    int64_t expression;
    Derivative derivative;
  };

  /// The rows' derivatives by the network's output, and by its unknowns.
  struct Seed {
    Tensor output;
    std::vector<FactoredJacobian::Column> unknowns;
  };

  Seed seed_of(const Trace& trace, const Tensor& mix) const;
  static std::vector<Term> terms_of(const std::vector<Expression>& expressions);
  static std::vector<Expression> with_partials(const std::vector<Expression>& expressions);
  /// One derivative's entries in a tensor [channel, n, fields], as a view. Of the derivatives that
  /// share the collapsed channel, the first stands for their whole sum, and the others for nothing.
  std::optional<Tensor> entries(const Tensor& jets, const Derivative& derivative) const;
  std::vector<Tensor> run(const Program& program, const Weights& weights, const Tensor& jets,
                          const Tensor& points) const;

  int64_t size_;
  std::vector<Term> terms_;
  Program values_;
  Program values_and_partials_;
  JetShape shape_;
};

}  // namespace residua
