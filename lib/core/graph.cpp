#include "core/graph.hpp"

#include <cstdlib>
#include <map>
#include <string_view>

#include "core/cuda.hpp"

namespace residua {
namespace {

std::map<at::DeviceType, GraphRecorder>& graph_recorders() {
  static std::map<at::DeviceType, GraphRecorder> recorders{{at::kCUDA, cuda_graph_recorder()}};
  return recorders;
}

/// Null if the device records nothing.
GraphRecorder graph_recorder_for(at::Device device) {
  const auto found = graph_recorders().find(device.type());
  if (found == graph_recorders().end()) return nullptr;
  const char* choice = std::getenv("RESIDUA_CUDA_GRAPHS");
  return choice && std::string_view(choice) == "0" ? nullptr : found->second;
}

Replayed::Tensors copies_of(const Replayed::Tensors& tensors) {
  Replayed::Tensors copies;
  copies.reserve(tensors.size());
  for (const Tensor& tensor : tensors) copies.push_back(tensor.clone());
  return copies;
}

}  // namespace

void set_graph_recorder(at::DeviceType type, GraphRecorder recorder) {
  graph_recorders()[type] = recorder;
}

void repeat(at::Device device, int64_t times, const std::function<void()>& body) {
  // Recording costs about as much as a few calls.
  if (const GraphRecorder record = times >= 8 ? graph_recorder_for(device) : nullptr) {
    const std::function<void()> replay = record(device, GraphLife::brief, body);
    for (int64_t done = 1; done < times; ++done) replay();
    return;
  }
  for (int64_t done = 0; done < times; ++done) body();
}

Replayed::Tensors Replayed::operator()(const Tensors& inputs,
                                       const std::function<Tensors(const Tensors&)>& function) {
  if (replay_) {
    at::_foreach_copy_(inputs_, inputs);
    replay_();
    return copies_of(outputs_);
  }
  const GraphRecorder record = graph_recorder_for(inputs.front().device());
  if (!record || stage_ == Stage::unrecordable) return function(inputs);

  Tensors results;
  if (stage_ == Stage::untried) {
    const int64_t transfers = read_back_count() + upload_count();
    results = function(inputs);
    const bool has_stayed = read_back_count() + upload_count() == transfers;
    stage_ = has_stayed ? Stage::recordable : Stage::unrecordable;
    return results;
  }
  inputs_ = copies_of(inputs);
  replay_ = record(inputs.front().device(), GraphLife::lasting, [&] {
    results = std::move(outputs_);  // Those of the call that took effect.
    outputs_ = function(inputs_);
  });
  return copies_of(results);
}

}  // namespace residua
