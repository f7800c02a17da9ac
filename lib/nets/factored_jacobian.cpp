#include "nets/factored_jacobian.hpp"

#include "nets/products.hpp"

namespace residua {

void FactoredJacobian::Layer::add_row_sum(const Tensor& sum) const {
  Products().add_outer(a, d, {}, weight.of(sum));
  if (bias) bias->of(sum).add_(d[0].sum(0));
}

FactoredJacobian::FactoredJacobian(std::vector<Layer> layers, std::vector<Column> columns)
    : layers_(std::move(layers)), columns_(std::move(columns)) {}

Tensor FactoredJacobian::apply(const Tensor& v) const {
  const Tensor by_channel = at::zeros({layers_.front().a.size(0), rows()}, v.options());
  for (const Layer& layer : layers_) {
    // Row i gains the sum over channels and width of (A V + b) * D.
    Products().add_paired(layer.a, layer.weight.of(v), layer.bias ? layer.bias->of(v) : Tensor(),
                          layer.d, by_channel);
  }
  Tensor sum = by_channel.sum(0);
  for (const Column& column : columns_) sum.addcmul_(column.values, column.slot.of(v));
  return sum;
}

void FactoredJacobian::add_transposed(const Tensor& q, const Tensor& sum) const {
  require_shape(q, {rows()}, "q");
  for (const Layer& layer : layers_) {
    // A' (q * D)
    Products().add_outer(layer.a, layer.d, q, layer.weight.of(sum));
    if (layer.bias) layer.bias->of(sum).addmv_(layer.d[0].t(), q);
  }
  for (const Column& column : columns_) column.slot.of(sum).add_(column.values.dot(q));
}

void FactoredJacobian::add_row_sum(const Tensor& sum) const {
  for (const Layer& layer : layers_) layer.add_row_sum(sum);
  for (const Column& column : columns_) column.add_row_sum(sum);
}

}  // namespace residua
