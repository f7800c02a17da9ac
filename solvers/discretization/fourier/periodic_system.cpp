#include "solvers/discretization/fourier/periodic_system.hpp"

#include <cmath>

#include "core/random.hpp"

namespace residua {
namespace {

std::optional<Band> interacting_band(const PeriodicForm& form, Band points) {
  if (!form.needs_dealiasing()) return std::nullopt;
  for (int64_t& top : points) top = (top - 1) / 3;
  return points;
}

}  // namespace

PeriodicSystem::PeriodicSystem(std::shared_ptr<const PeriodicForm> form, const PeriodicData& data,
                               const std::vector<int64_t>& points)
    : SemilinearSystem(
          2 * form->components() * c10::multiply_integers(mode_shape(whole_band(points))),
          form->box().with_shape(points).weights(form->components())),
      form_(std::move(form)),
      transform_(whole_band(points), points, {}, at::kDouble),
      symbols_(*form_, transform_.band(), data.numbers, interacting_band(*form_, points)),
      rates_(*form_, symbols_, data, transform_),
      projection_(symbols_.projection, transform_) {
  // The number a + i b multiplies (real part, imaginary part) as the matrix [a, -b; b, a].
  const Tensor l = symbols_.linear.dense(transform_.band());
  const Tensor upper = at::stack({at::real(l), -at::imag(l)}, -1);
  const int64_t width = 2 * form_->components();
  set_linear_blocks(at::stack({upper, at::view_as_real(l).flip(-1)}, -3).view({-1, width, width}));

  std::vector<Tensor> values;
  values.reserve(data.initial.size());
  for (const Tensor& series : data.initial) values.push_back(values_of(series[0], points));
  initial_ = at::stack(values, -1);
}

Tensor PeriodicSystem::series_in(ConstValues w) const {
  std::vector<int64_t> shape = mode_shape(transform_.band());
  shape.push_back(form_->components());
  return at::from_blob(const_cast<double*>(w.data()), shape, at::kComplexDouble).movedim(-1, 0);
}

Modes PeriodicSystem::flat(const Tensor& series) const {
  Modes fields = series.split(1);
  for (Tensor& field : fields) field = transform_.flat_modes(field);
  return fields;
}

Tensor PeriodicSystem::stacked(const Modes& fields) const {
  std::vector<Tensor> rows;
  for (Tensor field : fields) {
    if (!field.defined()) field = transform_.flat_modes(at::zeros({}, at::kDouble));
    transform_.make_real(field);
    rows.push_back(transform_.by_case(field));
  }
  return at::cat(rows);
}

Tensor PeriodicSystem::from_points(const Tensor& values) {
  const Tensor fields = values.reshape(weights().sizes()).movedim(-1, 0);
  Tensor w = at::empty({rows().size()}, at::kDouble);
  series_in(span_of(w)).copy_(stacked(projection_(flat(series_of(fields, transform_.band())))));
  return w;
}

Tensor PeriodicSystem::to_points(const Tensor& w) {
  return values_of(series_in(span_of(w)), transform_.points()).movedim(0, -1).contiguous();
}

void PeriodicSystem::rest(double t, ConstValues w, Values out) {
  series_in(out).copy_(stacked(rates_(t, flat(series_in(w)))));
}

void PeriodicSystem::tangent(ConstValues z, Values out) {
  series_in(out).copy_(stacked(rates_.tangent(flat(series_in(z)))));
}

Tensor PeriodicSystem::unknowns(double t, const Tensor& w) {
  return stacked(rates_.unknowns(t, flat(series_in(span_of(w)))));
}

Tensor PeriodicSystem::unknowns_tangent(const Tensor& z) {
  return stacked(rates_.unknowns_tangent(flat(series_in(span_of(z)))));
}

double PeriodicSystem::fastest_rate(double t, const Tensor& w) {
  // The first iterations only turn z towards the fastest modes, and even then it falls short.
  constexpr int turns = 4;
  constexpr double shortfall = 1.25;
  Tensor z = from_points(RandomStream(0).child("power iteration").normal(weights().sizes()));
  Tensor image = at::empty_like(z);
  rest(t, span_of(w), span_of(image));
  double growth = 1;
  for (int k = 0; k < 2 * turns; ++k) {
    tangent(span_of(z), span_of(image));
    const auto size = image.norm().item<double>();
    if (size == 0) return 0;
    if (k >= turns) growth *= std::pow(size, 1.0 / turns);
    z = image / size;
  }
  return shortfall * growth;
}

}  // namespace residua
