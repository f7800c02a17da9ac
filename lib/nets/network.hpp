#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "core/parameter_layout.hpp"
#include "core/random.hpp"
#include "nets/activation.hpp"
#include "nets/embedding.hpp"

namespace residua {

/// An intermediate result of a network. 0 is the embedded input; node i makes signal i + 1.
using Signal = std::size_t;

/// y = activation(x W + b). With random weight factorisation, W_ij = g_j V_ij, and `weight` is V.
struct Dense {
  Signal x = 0;
  Activation activation = Activation::none;
  Slot weight{};
  std::optional<Slot> bias{};
  std::optional<Slot> g{};
};

/// y = a u + (1 - a) v.
struct Gate {
  Signal a = 0, u = 0, v = 0;
};

/// y = alpha h + (1 - alpha) x, for a trainable number alpha.
struct Blend {
  Signal x = 0, h = 0;
  Slot alpha{};
};

using Node = std::variant<Dense, Gate, Blend>;

/// An architecture: nodes in the order computed, the last giving one output per field. It holds
/// no parameters.
class Network {
 public:
  /// With `factorisation`, each dense layer starts with log g ~ N(factorisation, 0.1^2).
  Network(std::vector<InputAxis> axes, std::optional<double> factorisation);

  // Each appends a node and returns its signal.
  Signal dense(const std::string& name, Signal x, int64_t width, Activation activation);
  /// [cos(x F), sin(x F)], where F has `count` columns, is trainable, and starts as N(0, scale^2).
  Signal fourier_features(Signal x, int64_t count, double scale);
  Signal gate(Signal a, Signal u, Signal v);
  /// Alpha starts at 0.
  Signal blend(const std::string& name, Signal x, Signal h);

  /// Adds a trainable number that no node reads, such as an unknown of the equations. It starts
  /// at 0.
  void add_unknown(const std::string& name);

  /// The same layers, which one axis enters in another way.
  Network with_axis(int axis, InputAxis input) const;

  /// The same layers, which these functions enter too, and with so many outputs.
  Network with_ends(ExtraInputs extra, int64_t outputs) const;

  /// The jets of signal 0. Shapes: [n, axes] -> [channel, n, width(0)].
  Tensor input_jets(const JetShape& shape, const Tensor& points) const;

  const std::vector<InputAxis>& axes() const { return axes_; }
  const std::vector<Node>& nodes() const { return nodes_; }
  const ParameterLayout& layout() const { return layout_; }
  const std::vector<Slot>& unknowns() const { return unknowns_; }
  int64_t width(Signal signal) const { return widths_.at(signal); }
  int64_t largest_width() const;

  /// Shape: [P], float64, on the CPU.
  Tensor initial_parameters(const RandomStream& random) const;

 private:
  Signal append(Node node, int64_t width);

  std::vector<InputAxis> axes_;
  ExtraInputs extra_;
  std::optional<double> factorisation_;
  double fourier_scale_ = 1;
  std::vector<Node> nodes_;
  std::vector<int64_t> widths_;
  ParameterLayout layout_;
  std::vector<Slot> unknowns_;
};

}  // namespace residua
