#include "tests/support/simulated_device.hpp"

#include <ATen/EmptyTensor.h>
#include <ATen/native/CPUFallback.h>
#include <c10/core/AutogradState.h>
#include <c10/core/impl/DeviceGuardImplInterface.h>
#include <c10/core/impl/alloc_cpu.h>
#include <c10/util/ScopeExit.h>
#include <torch/library.h>

#include <ranges>
#include <set>

#include "core/graph.hpp"

namespace residua {
namespace {

const at::Device simulated(at::kIPU, 0);
constexpr c10::DispatchKeySet keys(c10::DispatchKey::IPU);

std::vector<std::string> waits;
/// The copies that simulate an operation are not the program's.
bool is_simulating = false;
bool is_broken = false;
int64_t launches = 0;

/// A graph that is being recorded. Its operations do run, to size their results, and are undone.
struct Recording {
  std::vector<std::function<void()>> operations;
  std::vector<std::function<void()>> undoings;
};
Recording* recording = nullptr;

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

void note_wait(const std::string& name) {
  TORCH_CHECK(!recording, name, " waits within a graph");
  waits.push_back(name);
}

/// Before an operation in a graph writes to a tensor.
void keep_for_undoing(const Tensor& target) {
  if (target.numel() == 0) return;
  recording->undoings.emplace_back(
      [target, before = on_host(target).clone()] { on_host(target).copy_(before); });
}

Tensor copy_from(const Tensor& source, const Tensor& target, bool non_blocking) {
  if (!is_simulating) ++launches;
  if (!is_simulating && recording && target.numel() > 0) {
    TORCH_CHECK(!source.is_cpu(), "an upload within a graph would be replayed with stale numbers");
    keep_for_undoing(target);
    recording->operations.emplace_back([=] { on_host(target).copy_(on_host(source)); });
  }
  if (!is_simulating && target.is_cpu()) note_wait("copy to the host");
  if (!is_simulating && source.is_cpu() && !non_blocking) note_wait("blocking upload");
  if (target.numel() > 0) on_host(target).copy_(on_host(source));
  return target;
}

Tensor copy_from_and_resize(const Tensor& source, const Tensor& target) {
  if (target.sizes() != source.sizes()) target.resize_(source.sizes());
  return copy_from(source, target, /*non_blocking=*/true);
}

void simulate(const c10::OperatorHandle& operation, torch::jit::Stack* stack) {
  is_simulating = true;
  at::native::cpu_fallback(operation, stack);
  is_simulating = false;
}

void record_operation(const c10::OperatorHandle& operation, torch::jit::Stack* stack) {
  const c10::FunctionSchema& schema = operation.schema();
  const torch::jit::Stack given = torch::jit::last(stack, schema.arguments().size()).vec();
  for (std::size_t k = 0; k < given.size(); ++k) {
    const c10::AliasInfo* alias = schema.arguments()[k].alias_info();
    if (alias && alias->isWrite() && given[k].isTensor()) keep_for_undoing(given[k].toTensor());
  }
  simulate(operation, stack);
  const torch::jit::Stack results = torch::jit::last(stack, schema.returns().size()).vec();
  recording->operations.emplace_back([operation, given, results] {
    torch::jit::Stack again = given;
    simulate(operation, &again);
    for (std::size_t k = 0; k < results.size(); ++k) {
      const Tensor& target = results[k].toTensor();
      if (target.numel() > 0) on_host(target).copy_(on_host(again[k].toTensor()));
    }
  });
}

std::function<void()> record_graph(at::Device /*device*/, GraphLife /*life*/,
                                   const std::function<void()>& body) {
  body();
  Recording graph;
  recording = &graph;
  const auto ending = c10::make_scope_exit([] { recording = nullptr; });
  body();
  for (const auto& undo : std::views::reverse(graph.undoings)) undo();
  return [operations = std::move(graph.operations)] {
    const at::AutoDispatchBelowADInplaceOrView without_autograd;
    ++launches;
    for (const auto& operation : operations) operation();
  };
}

void compute_on_host(const c10::OperatorHandle& operation, torch::jit::Stack* stack) {
  // Their results are numbers, or have a size or an error that depends on the entries.
  static const std::set<std::string> waiting{
      "aten::_local_scalar_dense", "aten::equal",    "aten::nonzero",
      "aten::masked_select",       "aten::_unique2", "aten::_linalg_eigh"};
  const std::string& name = operation.schema().name();
  if (waiting.contains(name)) note_wait(name);
  TORCH_CHECK(!is_broken, "an illegal memory access was encountered");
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
  ++launches;
  if (recording) return record_operation(operation, stack);
  simulate(operation, stack);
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
    set_graph_recorder(at::kIPU, record_graph);
  }
};

}  // namespace

SimulatedDevice::SimulatedDevice() {
  [[maybe_unused]] static const auto* backend = new Backend;
  // Autograd has no thread for this device.
  c10::AutogradState::get_tls_state().set_multithreading_enabled(false);
  waits.clear();
  is_broken = false;
  is_simulating = false;
}

std::vector<std::string> SimulatedDevice::take_waits() const { return std::exchange(waits, {}); }

int64_t SimulatedDevice::take_launches() const { return std::exchange(launches, 0); }

void SimulatedDevice::break_down() const { is_broken = true; }

}  // namespace residua
