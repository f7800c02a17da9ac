#include "nets/factored_jacobian.hpp"

namespace residua {
namespace {

/// [channel, n, width] -> [channel n, width].
Tensor stacked(const Tensor& jets) { return jets.flatten(0, 1); }

/// Pointwise work is done on the narrower of a layer's two factors.
bool input_is_narrower(const FactoredJacobian::Layer& layer) {
  return layer.a.size(2) < layer.d.size(2);
}

}  // namespace

FactoredJacobian::FactoredJacobian(std::vector<Layer> layers, std::vector<Column> columns)
    : layers_(std::move(layers)), columns_(std::move(columns)) {}

Tensor FactoredJacobian::apply(const Tensor& v) const {
  Tensor by_channel = at::zeros({layers_.front().a.size(0), rows()}, v.options());
  const Tensor all = by_channel.view(-1);
  const Tensor values = by_channel[0];
  for (const Layer& layer : layers_) {
    // Row i gains the sum over channels and width of (A V) * D, which equals that of (D V') * A.
    const Tensor a = stacked(layer.a);
    const Tensor d = stacked(layer.d);
    const Tensor matrix = layer.weight.of(v);
    all.add_((input_is_narrower(layer) ? d.mm(matrix.t()).mul_(a) : a.mm(matrix).mul_(d)).sum(1));
    if (layer.bias) values.addmv_(layer.d[0], layer.bias->of(v));
  }
  for (const Column& column : columns_) values.addcmul_(column.values, column.slot.of(v));
  return by_channel.sum(0);
}

void FactoredJacobian::add_transposed(const Tensor& q, const Tensor& sum) const {
  require_shape(q, {rows()}, "q");
  const Tensor per_row = q.unsqueeze(1);
  for (const Layer& layer : layers_) {
    // A' (q * D)
    const bool scales_input = input_is_narrower(layer);
    layer.weight.of(sum).addmm_(stacked(scales_input ? layer.a * per_row : layer.a).t(),
                                stacked(scales_input ? layer.d : layer.d * per_row));
    if (layer.bias) layer.bias->of(sum).addmv_(layer.d[0].t(), q);
  }
  for (const Column& column : columns_) column.slot.of(sum).add_(column.values.dot(q));
}

void FactoredJacobian::add_row_sum(const Tensor& sum) const {
  for (const Layer& layer : layers_) {
    layer.weight.of(sum).addmm_(stacked(layer.a).t(), stacked(layer.d));
    if (layer.bias) layer.bias->of(sum).add_(layer.d[0].sum(0));
  }
  for (const Column& column : columns_) column.slot.of(sum).add_(column.values.sum());
}

}  // namespace residua
