// Reads {settings, shapes, gradients} as JSON, and prints the optimizer's steps at rate 1, with the
// random numbers that Kron draws at each.

#include <iostream>
#include <iterator>

#include "core/device.hpp"
#include "io/json.hpp"
#include "optim/optimizer.hpp"

namespace residua {
namespace {

template <class Number>
std::vector<Number> numbers(const Value& list) {
  std::vector<Number> result;
  for (const Value& item : list.as<Value::Array>())
    result.push_back(static_cast<Number>(item.number()));
  return result;
}

Value trajectory(const Value& request) {
  OptimizerSite site{.layout = {}, .options = at::kDouble};
  for (const Value& shape : request.at("shapes").as<Value::Array>()) {
    site.layout.add(std::to_string(site.layout.size()), numbers<int64_t>(shape));
  }
  const auto optimizer = read_optimizer(Settings(request.at("settings")))(site);
  Value::Array steps;
  for (const Value& gradient : request.at("gradients").as<Value::Array>()) {
    const Tensor step = optimizer->propose(at::tensor(numbers<double>(gradient)), 1).step;
    RandomStream random = site.random.child(std::ssize(steps) + 1);
    steps.emplace_back(
        Value::Table{{"step", Value::array_of(read_back(step))},
                     {"uniform", random.uniform()},
                     {"normal", Value::array_of(read_back(random.normal(step.sizes())))}});
  }
  return steps;
}

}  // namespace
}  // namespace residua

int main() {
  try {
    residua::prepare_process(1);
    const std::string text(std::istreambuf_iterator<char>(std::cin), {});
    std::cout << to_json(residua::trajectory(residua::parse_json(text, "stdin"))) << '\n';
    return 0;
  } catch (const std::exception& error) {
    std::cerr << "error: " << error.what() << '\n';
    return 1;
  }
}
