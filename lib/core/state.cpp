#include "core/state.hpp"

#include <algorithm>
#include <cstring>
#include <stdexcept>

namespace residua {

void State::put(const std::string& name, const Tensor& tensor) {
  entries_[name] = tensor.detach().cpu().clone(at::MemoryFormat::Contiguous);
}

void State::put(const std::string& name, int64_t count) {
  entries_[name] = at::scalar_tensor(count, at::kLong);
}

void State::put(const std::string& prefix, const State& part) {
  const std::string folder = prefix + "/";
  for (const auto& [name, tensor] : part.entries_) entries_[folder + name] = tensor;
}

void State::copy_to(const std::string& name, Tensor& tensor) const {
  require_shape(at(name), tensor.sizes(), "the saved " + name);
  tensor.copy_(at(name));
}

int64_t State::count(const std::string& name) const { return at(name).item<int64_t>(); }

const Tensor& State::at(const std::string& name) const {
  const auto found = entries_.find(name);
  if (found == entries_.end()) throw std::runtime_error("the saved state lacks " + name);
  return found->second;
}

State State::part(const std::string& prefix) const {
  const std::string folder = prefix + "/";
  State result;
  for (const auto& [name, tensor] : entries_) {
    if (name.starts_with(folder)) result.entries_[name.substr(folder.size())] = tensor;
  }
  return result;
}

bool State::operator==(const State& other) const {
  return std::ranges::equal(entries_, other.entries_, [](const auto& left, const auto& right) {
    const Tensor& a = left.second;
    const Tensor& b = right.second;
    return left.first == right.first && a.dtype() == b.dtype() && a.sizes() == b.sizes() &&
           (a.numel() == 0 || std::memcmp(a.const_data_ptr(), b.const_data_ptr(), a.nbytes()) == 0);
  });
}

}  // namespace residua
