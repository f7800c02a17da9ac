#include "jobs/training/training_result.hpp"

namespace residua {

Value by_name(const std::vector<std::string>& names, const Tensor& numbers) {
  Value table = Value::Table{};
  for (int64_t i = 0; i < std::ssize(names); ++i) table[names[i]] = numbers[i].item<double>();
  return table;
}

Value gate_counts(const State& gates) {
  Value counts;
  for (const char* name : {"attempted", "certified", "triggered", "proposed", "accepted"}) {
    counts[name] = 0;
  }
  for (const auto& [name, tensor] : gates.entries()) {
    if (tensor.dim() == 0) counts[name] = gates.count(name);
  }
  return counts;
}

}  // namespace residua
