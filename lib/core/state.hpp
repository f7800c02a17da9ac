#pragma once

#include <map>
#include <string>

#include "core/tensor.hpp"

namespace residua {

/// Everything that an object needs to carry on bit for bit, as named tensors. Names nest with '/'.
/// A state is a snapshot: it shares no memory with the object that made it or is restored from it.
class State {
 public:
  void put(const std::string& name, const Tensor& tensor);
  void put(const std::string& name, int64_t count);
  void put(const std::string& prefix, const State& part);

  /// Overwrites `tensor` with the entry of that name, which must have its shape.
  void copy_to(const std::string& name, Tensor& tensor) const;
  int64_t count(const std::string& name) const;
  /// Throws std::runtime_error if there is no such entry.
  const Tensor& at(const std::string& name) const;
  /// The entries under `prefix`, which may be none.
  State part(const std::string& prefix) const;

  /// CPU tensors, by name.
  const std::map<std::string, Tensor>& entries() const { return entries_; }

  /// Whether both have the same names, types, shapes and bits.
  bool operator==(const State& other) const;

 private:
  std::map<std::string, Tensor> entries_;
};

}  // namespace residua
