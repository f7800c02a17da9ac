#include "nets/products.hpp"

#include <ATen/Parallel.h>

#include "nets/product_kernel.hpp"

namespace residua {
namespace {

using Use = ProductUse;

/// [channel, n, width] -> [channel n, width].
Tensor stacked(const Tensor& jets) { return jets.flatten(0, 1); }

/// RawProduct's operands, as tensors.
struct Product {
  Use use;
  Tensor a;  ///< Shape: [m, k].
  Tensor b;  ///< Shape: [k, n].
  Tensor out;
  Tensor d{};
  Tensor q{};
  Tensor bias{};
  int64_t points = 0;

  void compute(InstructionSet set) {
    const int64_t m = a.size(0);
    const int64_t n = b.size(1);
    require_shape(b, {a.size(1), n}, "a product's second factor");
    TORCH_CHECK(out.is_contiguous() && out.numel() == (use == Use::pair ? m : m * n) &&
                    (!d.defined() || d.numel() == m * n) && (!q.defined() || q.numel() == points) &&
                    (!bias.defined() || bias.numel() == n),
                "a product's operands do not fit");
    if (a.stride(0) != 1 && a.stride(1) != 1) a = a.clone(at::MemoryFormat::Contiguous);
    for (Tensor* operand : {&b, &d, &q, &bias}) {
      if (operand->defined()) *operand = operand->contiguous();
    }
    if (a.scalar_type() == at::kFloat) {
      compute_as<float>(set);
    } else {
      compute_as<double>(set);
    }
  }

  template <class T>
  void compute_as(InstructionSet set) const {
    const auto raw = [](const Tensor& x) { return x.defined() ? x.const_data_ptr<T>() : nullptr; };
    const RawProduct<T> product{.use = use,
                                .n = b.size(1),
                                .k = b.size(0),
                                .a = raw(a),
                                .a_row_stride = a.stride(0),
                                .a_column_stride = a.stride(1),
                                .b = raw(b),
                                .out = out.data_ptr<T>(),
                                .d = raw(d),
                                .q = raw(q),
                                .bias = raw(bias),
                                .points = points};
    const int64_t grain = 1 + (1 << 19) / (1 + b.numel());
    at::parallel_for(0, a.size(0), grain,
                     [&](int64_t begin, int64_t end) { product.compute(set, begin, end); });
  }
};

}  // namespace

Tensor Products::of(const Tensor& x, const Tensor& w, const Tensor& bias) const {
  if (is_plain(x)) {
    Tensor z = x.matmul(w);
    if (bias.defined()) z[0].add_(bias);
    return z;
  }
  Tensor z = at::empty({x.size(0), x.size(1), w.size(1)}, x.options());
  Product{.use = Use::store, .a = stacked(x), .b = w, .out = z, .bias = bias, .points = x.size(1)}
      .compute(set_);
  return z;
}

void Products::add(const Tensor& x, const Tensor& w, const Tensor& sum) const {
  if (is_plain(x)) {
    sum.view({-1, w.size(1)}).addmm_(stacked(x), w);
    return;
  }
  Product{.use = Use::add, .a = stacked(x), .b = w, .out = sum}.compute(set_);
}

void Products::add_outer(const Tensor& a, const Tensor& d, const Tensor& q,
                         const Tensor& sum) const {
  if (is_plain(a)) {
    sum.addmm_(stacked(a).t(), stacked(q.defined() ? d * q.unsqueeze(1) : d));
    return;
  }
  Product{.use = Use::add,
          .a = stacked(a).t(),
          .b = stacked(d),
          .out = sum,
          .q = q,
          .points = a.size(1)}
      .compute(set_);
}

void Products::add_paired(const Tensor& a, const Tensor& v, const Tensor& bias, const Tensor& d,
                          const Tensor& sum) const {
  if (is_plain(a)) {
    sum.add_(of(a, v, bias).mul_(d).sum(2));
    return;
  }
  Product{.use = Use::pair,
          .a = stacked(a),
          .b = v,
          .out = sum,
          .d = d,
          .bias = bias,
          .points = a.size(1)}
      .compute(set_);
}

}  // namespace residua
