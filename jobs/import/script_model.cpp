#include "jobs/import/script_model.hpp"

#include <torch/csrc/jit/passes/inliner.h>
#include <torch/csrc/jit/python/update_graph_executor_opt.h>
#include <torch/csrc/jit/runtime/print_handler.h>
#include <torch/csrc/jit/serialization/import.h>

#include <iostream>
#include <sstream>

#include "core/error.hpp"

namespace residua {

struct ScriptModel::Program {
  torch::jit::Module module;
};

namespace {

/// The innermost frame of a TorchScript traceback, which ends in the cause, as indented lines.
std::string readable(const std::exception& failure) {
  const auto* error = dynamic_cast<const c10::Error*>(&failure);
  std::string text = error ? error->what_without_backtrace() : failure.what();
  if (const std::size_t frame = text.rfind("  File \""); frame != std::string::npos) {
    text.erase(0, frame);
  }
  std::string lines;
  std::istringstream stream(text);
  for (std::string line; std::getline(stream, line);) {
    if (!line.empty()) lines += "\n    " + line;
  }
  return lines;
}

/// The first device but `own` that a program's code names, as a trace's does where it made tensors.
std::optional<at::Device> other_device_in(const torch::jit::Block& block, at::Device own) {
  for (const torch::jit::Node* node : block.nodes()) {
    if (node->kind() == c10::prim::Constant &&
        node->output()->type() == c10::DeviceObjType::get()) {
      const at::Device named(node->s(c10::attr::value));
      if (named.type() != own.type()) return named;
    }
    for (const torch::jit::Block* inner : node->blocks()) {
      if (const auto found = other_device_in(*inner, own)) return found;
    }
  }
  return std::nullopt;
}

std::optional<at::Device> other_device_in(const torch::jit::Module& module, at::Device own) {
  const std::shared_ptr<torch::jit::Graph> graph = module.get_method("forward").graph()->copy();
  torch::jit::Inline(*graph);
  return other_device_in(*graph->block(), own);
}

/// Parameters come first: a wrapper's mean and scale often arrive in float64, from NumPy.
at::ScalarType precision_of(const torch::jit::Module& module) {
  std::vector<c10::IValue> held;
  for (const Tensor& parameter : module.parameters()) held.emplace_back(parameter);
  for (const c10::IValue& attribute : module.attributes()) held.push_back(attribute);
  for (const c10::IValue& value : held) {
    if (!value.isTensor() || !value.toTensor().defined()) continue;
    const at::ScalarType type = c10::toRealValueType(value.toTensor().scalar_type());
    if (c10::isFloatingType(type)) return type;
  }
  return at::kFloat;
}

}  // namespace

ScriptModel::ScriptModel(Path path, at::Device device) : path_(std::move(path)) {
  // Fusing would make the rounding depend on how many batches came before.
  torch::jit::setGraphExecutorOptimize(false);
  torch::jit::setPrintHandler([](const std::string& text) { std::cerr << text; });
  try {
    program_ = std::make_unique<Program>(torch::jit::load(path_.string(), device));
    program_->module.eval();
    program_->module.get_method("forward");
  } catch (const std::exception& failure) {
    throw InputError({.file = path_,
                      .cause = "cannot be loaded as TorchScript:" + readable(failure),
                      .remedy = "export a module with a `forward` that uses PyTorch's own "
                                "operations only, or save its predictions"});
  }
  options_ = at::dtype(precision_of(program_->module)).device(device);
}

ScriptModel::~ScriptModel() = default;

std::vector<ScriptArgument> ScriptModel::arguments() const {
  std::vector<ScriptArgument> found;
  const c10::FunctionSchema& schema = program_->module.get_method("forward").function().getSchema();
  for (const c10::Argument& argument : at::ArrayRef(schema.arguments()).slice(1)) {
    found.push_back({.name = argument.name(),
                     .is_tensor = c10::TensorType::get()->isSubtypeOf(*argument.type()),
                     .has_default = argument.default_value().has_value()});
  }
  return found;
}

Tensor ScriptModel::forward(const std::map<std::string, Tensor>& arguments) const {
  const at::NoGradGuard no_gradients;
  torch::jit::Kwargs keywords;
  std::vector<std::string> given;
  for (const auto& [name, tensor] : arguments) {
    // A copy, since a model may work in place.
    keywords[name] = tensor.to(options_, /*non_blocking=*/false, /*copy=*/true);
    given.push_back(name + " " + describe(tensor.sizes()));
  }
  c10::IValue result;
  try {
    result = program_->module.get_method("forward")({}, keywords);
  } catch (const std::exception& failure) {
    if (const auto other = other_device_in(program_->module, options_.device())) {
      throw InputError(
          {.file = path_,
           .cause = std::format("was traced on {}, and makes tensors there, so it cannot run on {}",
                                other->str(), options_.device().str()),
           .remedy = "save its predictions, or trace it again on the device that it will run on"});
    }
    throw InputError(
        {.file = path_,
         .cause = std::format("`forward` failed on {}, in {}:{}", join(given),
                              options_.dtype().name(), readable(failure)),
         .remedy = "make it take these shapes and this type. If it was traced for one batch size, "
                   "or memory ran out, set --batch"});
  }
  if (!result.isTensor()) {
    throw InputError({.file = path_,
                      .cause = "`forward` returns " + result.type()->annotation_str(),
                      .remedy = "wrap the model so that it returns one tensor, the prediction"});
  }
  return result.toTensor().detach().cpu();
}

}  // namespace residua
