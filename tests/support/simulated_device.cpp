#include "tests/support/simulated_device.hpp"

#include <ATen/EmptyTensor.h>
#include <ATen/native/CPUFallback.h>
#include <c10/core/AutogradState.h>
#include <c10/core/impl/DeviceGuardImplInterface.h>
#include <c10/core/impl/alloc_cpu.h>
#include <torch/library.h>

#include <set>

namespace residua {
namespace {

const at::Device simulated(at::kIPU, 0);
constexpr c10::DispatchKeySet keys(c10::DispatchKey::IPU);

std::vector<std::string> waits;
/// The copies that simulate an operation are not the program's.
bool is_simulating = false;

struct Allocator final : c10::Allocator {
  at::DataPtr allocate(std::size_t bytes) override {
    void* memory = c10::alloc_cpu(bytes);
    return {memory, memory, c10::free_cpu, simulated};
  }
  void copy_data(void* target, const void* source, std::size_t bytes) const override {
    default_copy_data(target, source, bytes);
  }
} allocator;

Tensor empty(c10::IntArrayRef size, std::optional<at::ScalarType> type,
             std::optional<at::Layout> /*layout*/, std::optional<at::Device> /*device*/,
             std::optional<bool> /*pinned*/, std::optional<at::MemoryFormat> format) {
  return at::detail::empty_generic(size, &allocator, keys, c10::dtype_or_default(type), format);
}

Tensor empty_strided(c10::IntArrayRef size, c10::IntArrayRef stride,
                     std::optional<at::ScalarType> type, std::optional<at::Layout> /*layout*/,
                     std::optional<at::Device> /*device*/, std::optional<bool> /*pinned*/) {
  return at::detail::empty_strided_generic(size, stride, &allocator, keys,
                                           c10::dtype_or_default(type));
}

/// The same memory, as a host tensor.
Tensor on_host(const Tensor& x) {
  if (x.is_cpu()) return x;
  const Tensor alias = at::from_blob(x.data_ptr(), x.sizes(), x.strides(), at::dtype(x.dtype()));
  alias._set_conj(x.is_conj());
  alias._set_neg(x.is_neg());
  return alias;
}

Tensor copy_from(const Tensor& source, const Tensor& target, bool non_blocking) {
  if (!is_simulating && target.is_cpu()) waits.emplace_back("copy to the host");
  if (!is_simulating && source.is_cpu() && !non_blocking) waits.emplace_back("blocking upload");
  if (target.numel() > 0) on_host(target).copy_(on_host(source));
  return target;
}

Tensor copy_from_and_resize(const Tensor& source, const Tensor& target) {
  if (target.sizes() != source.sizes()) target.resize_(source.sizes());
  return copy_from(source, target, /*non_blocking=*/true);
}

void compute_on_host(const c10::OperatorHandle& operation, torch::jit::Stack* stack) {
  // Their results are numbers, or have a size or an error that depends on the entries.
  static const std::set<std::string> waiting{
      "aten::_local_scalar_dense", "aten::equal",    "aten::nonzero",
      "aten::masked_select",       "aten::_unique2", "aten::_linalg_eigh"};
  const std::string& name = operation.schema().name();
  if (waiting.contains(name)) waits.push_back(name);
  for (const c10::IValue& argument :
       torch::jit::last(stack, operation.schema().arguments().size())) {
    argument.visit([&](const c10::IValue& part) {
      const bool strays = part.isTensor() && part.toTensor().defined() &&
                          part.toTensor().is_cpu() && part.toTensor().dim() > 0;
      TORCH_CHECK(!strays, name, " was given a host tensor beside the device's");
      return false;
    });
  }
  if (name == "aten::native_batch_norm") {
    // It updates the running statistics without declaring so, and copies would lose that.
    for (const int statistic : {3, 4}) {
      c10::IValue& argument =
          torch::jit::peek(stack, statistic, operation.schema().arguments().size());
      if (argument.isTensor() && argument.toTensor().defined())
        argument = on_host(argument.toTensor());
    }
  }
  is_simulating = true;
  at::native::cpu_fallback(operation, stack);
  is_simulating = false;
}

torch::CppFunction computed_on_host() {
  return torch::CppFunction::makeFromBoxedFunction<compute_on_host>();
}

/// Views only rearrange a tensor's description, so the CPU's own kernels serve.
void view_as_on_host(const c10::OperatorHandle& operation, torch::jit::Stack* stack) {
  operation.callBoxedForDispatchKey(c10::DispatchKey::CPU, *stack);
}

struct Backend {
  c10::impl::NoOpDeviceGuardImpl<at::kIPU> guard;
  c10::impl::DeviceGuardImplRegistrar registrar{at::kIPU, &guard};
  torch::Library aten{torch::Library::IMPL, "aten", c10::DispatchKey::IPU, __FILE__, __LINE__};
  torch::Library any{torch::Library::IMPL, "_", c10::DispatchKey::IPU, __FILE__, __LINE__};

  Backend() {
    c10::SetAllocator(at::kIPU, &allocator);
    aten.impl("empty.memory_format", empty);
    aten.impl("empty_strided", empty_strided);
    aten.impl("_copy_from", copy_from);
    aten.impl("_copy_from_and_resize", copy_from_and_resize);
    for (const char* name : {"as_strided", "view", "_reshape_alias", "unfold", "view_as_real",
                             "view_as_complex", "resize_"}) {
      aten.impl(name, torch::CppFunction::makeFromBoxedFunction<view_as_on_host>());
    }
    aten.impl("convolution", computed_on_host());
    aten.impl("convolution_backward", computed_on_host());
    any.fallback(computed_on_host());
  }
};

}  // namespace

SimulatedDevice::SimulatedDevice() {
  [[maybe_unused]] static const auto* backend = new Backend;
  // Autograd has no thread for this device.
  c10::AutogradState::get_tls_state().set_multithreading_enabled(false);
  waits.clear();
  is_simulating = false;
}

std::vector<std::string> SimulatedDevice::take_waits() const { return std::exchange(waits, {}); }

}  // namespace residua
