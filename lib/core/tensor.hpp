#pragma once

#include <ATen/ATen.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace residua {

using at::Tensor;
using std::int64_t;

/// In `require_shape`, an extent that may take any value.
inline constexpr int64_t any_extent = -1;

/// "[100, 64, 64]".
std::string describe(at::IntArrayRef shape);

/// Checks a caller's side of a contract. Throws std::invalid_argument.
void require_shape(const Tensor& tensor, at::IntArrayRef shape, std::string_view name);

/// a'b, accumulated in float64 on the tensors' device. Shapes: [n], [n] -> [].
Tensor dot64(const Tensor& a, const Tensor& b);

/// Copies a small tensor to the host, flattened, waiting for its device. Training reads results
/// back through this function alone, so that the waits can be counted.
std::vector<double> read_back(const Tensor& tensor);

/// How often this thread has called `read_back`.
int64_t read_back_count();

/// A host tensor in the type and on the device of `options`, without waiting for the device.
Tensor upload(const Tensor& host, const at::TensorOptions& options);

/// How often this thread has called `upload`.
int64_t upload_count();

}  // namespace residua
