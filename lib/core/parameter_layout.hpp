#pragma once

#include <string>
#include <vector>

#include "core/tensor.hpp"

namespace residua {

/// One named tensor within a flat parameter vector.
struct Slot {
  std::string name{};
  std::vector<int64_t> shape{};
  int64_t offset = 0;

  int64_t size() const { return c10::multiply_integers(shape); }
  /// This tensor's part of a vector laid out like the parameters, as a view. Shapes: [P] -> shape.
  Tensor of(const Tensor& flat) const { return flat.narrow(0, offset, size()).view(shape); }
};

/// How a model's tensors lie in one vector. Parameters, gradients and steps are all such vectors.
class ParameterLayout {
 public:
  Slot add(std::string name, std::vector<int64_t> shape) {
    slots_.push_back({.name = std::move(name), .shape = std::move(shape), .offset = size()});
    return slots_.back();
  }

  const std::vector<Slot>& slots() const { return slots_; }
  /// P, the number of parameters.
  int64_t size() const { return slots_.empty() ? 0 : slots_.back().offset + slots_.back().size(); }

 private:
  std::vector<Slot> slots_;
};

}  // namespace residua
