#include "core/tensor.hpp"

#include <algorithm>
#include <format>
#include <stdexcept>

#include "core/error.hpp"

namespace residua {
namespace {

thread_local int64_t read_backs = 0;
thread_local int64_t uploads = 0;

}  // namespace

std::string describe(at::IntArrayRef shape) {
  std::vector<std::string> extents;
  for (const int64_t extent : shape) {
    extents.push_back(extent == any_extent ? "any" : std::to_string(extent));
  }
  return "[" + join(extents) + "]";
}

void require_shape(const Tensor& tensor, at::IntArrayRef shape, std::string_view name) {
  const auto fits = [](int64_t found, int64_t wanted) {
    return wanted == any_extent || found == wanted;
  };
  if (!std::ranges::equal(tensor.sizes(), shape, fits)) {
    throw std::invalid_argument(std::format("{} has shape {}, but must have {}", name,
                                            describe(tensor.sizes()), describe(shape)));
  }
}

Tensor dot64(const Tensor& a, const Tensor& b) { return a.to(at::kDouble).dot(b.to(at::kDouble)); }

std::vector<double> read_back(const Tensor& tensor) {
  ++read_backs;
  const Tensor host = tensor.to(at::kCPU, at::kDouble).contiguous();
  const double* first = host.const_data_ptr<double>();
  return {first, first + host.numel()};
}

int64_t read_back_count() { return read_backs; }

int64_t upload_count() { return uploads; }

Tensor upload(const Tensor& host, const at::TensorOptions& options) {
  ++uploads;
  const Tensor typed = host.to(options.dtype());
  // A copy from pageable memory would wait for the work already queued.
  return (options.device().is_cuda() ? typed.pin_memory() : typed)
      .to(options, /*non_blocking=*/true);
}

}  // namespace residua
