#pragma once

#include "solvers/discretization/fourier/mode_symbols.hpp"

namespace residua {

/// What tells the cases of a PeriodicForm apart. Series are complex128 on the CPU, each in a band
/// of its own, with the shape [cases or 1, modes].
struct PeriodicData {
  Tensor numbers{};               ///< Shape: [cases, numbers].
  std::vector<Tensor> initial{};  ///< Of each component.
  std::vector<Tensor> steady{};   ///< Of each steady term.
  std::vector<Tensor> columns{};  ///< Undefined where no stage names one.
};

/// What a coordinate of some Formulas is on an even grid, given the series of the columns. It is
/// not time. The result broadcasts to [cases, points].
Tensor coordinate_values(const PeriodicForm& form, int coordinate, const Tensor& numbers,
                         const std::vector<Tensor>& columns, at::IntArrayRef points);

/// The whole series of a formula that names no field, at time t, from its values on an even grid.
/// Shape: [cases or 1, modes].
Tensor series_of(const Formulas& formula, const PeriodicForm& form, double t, const Tensor& numbers,
                 const std::vector<Tensor>& columns, at::IntArrayRef points);

/// N(t, w) = w_t - linear w for a transform's cases, on its device. Nothing here reads back. The
/// form and the transform must outlive it.
class PeriodicRates {
 public:
  PeriodicRates(const PeriodicForm& form, const ModeSymbols& symbols, const PeriodicData& data,
                const BandTransform& transform);

  Modes operator()(double t, const Modes& w);
  /// w, and then p.
  Modes unknowns(double t, const Modes& w);

  /// How either changes along z, at the t and w of its last call.
  Modes tangent(const Modes& z);
  Modes unknowns_tangent(const Modes& z);

 private:
  enum class Goal { rates, unknowns };
  enum class Order { value, tangent };

  struct Stage {
    const PeriodicForm::Stage* form;
    ModeOperator arguments;
    ModeOperator to_rates;
    ModeOperator to_offsets;
    std::vector<Tensor> values{};  ///< Of the arguments, at the last w.
  };

  Modes evaluate(const Modes& w, Goal goal, Order order);
  /// The series of a stage's outputs, or of their tangents.
  Modes outputs(Stage& stage, const Modes& extended, Order order);

  const PeriodicForm& form_;
  const BandTransform& transform_;
  Tensor points_;  // [points of all cases, coordinates], by columns.
  Tensor time_;    // Its first column, if a stage names that.
  Modes steady_rates_;
  Modes steady_offsets_;
  ModeOperator unknowns_;
  std::vector<Stage> stages_;
};

}  // namespace residua
