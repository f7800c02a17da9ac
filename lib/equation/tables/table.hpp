#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "equation/coordinate_function.hpp"

namespace residua {

struct TableLabel {
  std::string name{};
  std::string identity{};
  std::vector<int> axes{};    ///< In order.
  std::string description{};  ///< For a user: its size and its interpolation.
  /// Where its data reach: the points p of its own axes with normal . p + offset <= 0 in every row.
  /// Shape: [any, axes + 1].
  Tensor reach{};
};

/// A function that interpolates data, by polynomials in pieces.
class Table : public CoordinateFunction {
 public:
  explicit Table(TableLabel label) : label_(std::move(label)) {}

  const TableLabel& label() const { return label_; }
  std::string name() const override { return label_.name; }
  std::string identity() const override { return label_.identity; }
  std::vector<int> axes() const override { return label_.axes; }

  /// Whether a derivative jumps between pieces, along one of the problem's axes.
  virtual bool jumps_along(int axis, const MultiIndex& orders) const = 0;

  /// Boxes in which it is constant, or linear in each coordinate.
  struct Cells {
    bool is_constant = false;
    /// For each of its axes: its two ends, and between them each plane where it jumps or has a
    /// kink.
    std::vector<std::vector<double>> planes{};
  };
  /// Nothing if its pieces are of another kind.
  virtual std::optional<Cells> cells() const { return std::nullopt; }

 private:
  TableLabel label_;
};

}  // namespace residua
