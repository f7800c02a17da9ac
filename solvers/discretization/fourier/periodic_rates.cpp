#include "solvers/discretization/fourier/periodic_rates.hpp"

#include <algorithm>

namespace residua {
namespace {

int coordinate_count(const PeriodicForm& form) {
  return form.axes() + form.columns() + static_cast<int>(form.numbers().size());
}

}  // namespace

Tensor coordinate_values(const PeriodicForm& form, int coordinate, const Tensor& numbers,
                         const std::vector<Tensor>& columns, at::IntArrayRef points) {
  std::vector<int64_t> shape(points.size() + 1, 1);
  if (coordinate < form.axes()) {
    shape[coordinate] = -1;
    return form.box().with_shape(points).lines[coordinate - 1].coordinates().view(shape);
  }
  const int column = coordinate - form.axes();
  if (column < form.columns()) {
    Band band = band_of(columns[column], points.size());
    for (std::size_t a = 0; a < band.size(); ++a) band[a] = std::min(band[a], points[a] / 2);
    return values_of(in_band(columns[column], band), points);
  }
  shape.front() = -1;
  return numbers.select(1, column - form.columns()).reshape(shape);
}

Tensor series_of(const Formulas& formula, const PeriodicForm& form, double t, const Tensor& numbers,
                 const std::vector<Tensor>& columns, at::IntArrayRef points) {
  const bool is_common = formula.coordinates.empty() || formula.coordinates.back() < form.axes();
  std::vector<int64_t> shape = points.vec();
  shape.insert(shape.begin(), {coordinate_count(form), is_common ? 1 : numbers.size(0)});
  const Tensor table = at::empty(shape, at::kDouble);
  for (const int coordinate : formula.coordinates) {
    table[coordinate] = coordinate == 0
                            ? at::scalar_tensor(t, at::kDouble)
                            : coordinate_values(form, coordinate, numbers, columns, points);
  }
  const Tensor values = formula.program(table.flatten(1).t(), {})[0];
  return series_of(values.reshape(table.sizes().slice(1)), whole_band(points));
}

PeriodicRates::PeriodicRates(const PeriodicForm& form, const ModeSymbols& symbols,
                             const PeriodicData& data, const BandTransform& transform)
    : form_(form), transform_(transform), unknowns_(symbols.unknowns, transform) {
  const int64_t size = transform.cases().count * c10::multiply_integers(transform.points());
  points_ = at::empty({coordinate_count(form), size}, transform.options()).t();
  if (form.stages_name(0)) time_ = points_.select(1, 0);
  std::vector<Tensor> columns = data.columns;
  for (Tensor& column : columns) {
    if (column.defined()) column = transform.cases().of(column);
  }
  const Tensor numbers = transform.cases().of(data.numbers);
  for (int coordinate = 1; coordinate < points_.size(1); ++coordinate) {
    if (!form.stages_name(coordinate)) continue;
    points_.select(1, coordinate)
        .copy_(transform.flat_points(
            coordinate_values(form, coordinate, numbers, columns, transform.points())));
  }

  Modes steady;
  for (const Tensor& series : data.steady) {
    steady.push_back(transform.flat_modes(in_band(series, transform.band())));
  }
  steady_rates_ = ModeOperator(symbols.steady.to_rates, transform)(steady);
  steady_offsets_ = ModeOperator(symbols.steady.to_offsets, transform)(steady);
  for (std::size_t s = 0; s < symbols.stages.size(); ++s) {
    const auto& [arguments, to_rates, to_offsets] = symbols.stages[s];
    stages_.push_back({.form = &form.stages()[s],
                       .arguments = {arguments, transform},
                       .to_rates = {to_rates, transform},
                       .to_offsets = {to_offsets, transform}});
  }
}

Modes PeriodicRates::operator()(double t, const Modes& w) {
  if (time_.defined()) time_.fill_(t);
  return evaluate(w, Goal::rates, Order::value);
}

Modes PeriodicRates::unknowns(double t, const Modes& w) {
  if (time_.defined()) time_.fill_(t);
  return evaluate(w, Goal::unknowns, Order::value);
}

Modes PeriodicRates::tangent(const Modes& z) { return evaluate(z, Goal::rates, Order::tangent); }

Modes PeriodicRates::unknowns_tangent(const Modes& z) {
  return evaluate(z, Goal::unknowns, Order::tangent);
}

Modes PeriodicRates::evaluate(const Modes& w, Goal goal, Order order) {
  Modes rates = order == Order::value ? steady_rates_ : Modes(form_.components());
  Modes offsets = order == Order::value ? steady_offsets_ : Modes(form_.constraints());
  const auto extended = [&] {
    Modes all = w;
    all.insert(all.end(), offsets.begin(), offsets.end());
    return all;
  };
  for (Stage& stage : stages_) {
    if (goal == Goal::unknowns && stage.to_offsets.is_zero()) continue;
    const Modes g = outputs(stage, extended(), order);
    if (goal == Goal::rates) rates = stage.to_rates(g, std::move(rates));
    if (goal == Goal::unknowns || &stage != &stages_.back()) {
      offsets = stage.to_offsets(g, std::move(offsets));
    }
  }
  return goal == Goal::rates ? rates : unknowns_(extended());
}

Modes PeriodicRates::outputs(Stage& stage, const Modes& extended, Order order) {
  if (order == Order::value) stage.values.clear();
  std::vector<Tensor> values = stage.arguments(extended);
  for (Tensor& each : values) {
    each = each.defined() ? transform_.to_points(each) : points_.new_zeros(points_.size(0));
  }
  const Program& program = stage.form->outputs.program;
  Modes found;
  if (order == Order::value) {
    stage.values = std::move(values);
    found = program(points_, stage.values);
  } else {
    std::vector<Tensor> both;
    for (Derivative d : stage.form->tangents.derivatives()) {
      const std::vector<Tensor>& source = d.field < form_.fields() ? stage.values : values;
      d.field %= form_.fields();
      both.push_back(
          source[std::ranges::find(program.derivatives(), d) - program.derivatives().begin()]);
    }
    found = stage.form->tangents(points_, both);
  }
  for (Tensor& each : found) each = transform_.to_modes(each);
  return found;
}

}  // namespace residua
