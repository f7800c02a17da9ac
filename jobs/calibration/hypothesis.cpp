#include "jobs/calibration/hypothesis.hpp"

#include <algorithm>

namespace residua::fitting {

std::string Number::name() const {
  switch (role) {
    case Role::attribute:
      return key;
    case Role::constant:
      return "inputs." + key;
    case Role::input_scale:
      return "inputs." + key + ".scale";
    case Role::first_mask_value:
      return "inputs." + key + ".values[0]";
    case Role::second_mask_value:
      return "inputs." + key + ".values[1]";
    case Role::solution_scale:
      return "solution.scale";
    case Role::solution_offset:
      break;
  }
  return "solution.offset";
}

bool Hypothesis::applies(const Number& number) const {
  const auto& [name, value] = number.only_with;
  const auto convention = std::ranges::find(conventions, name, &Convention::name);
  return convention == conventions.end() || convention->value == value;
}

double Hypothesis::value_of(const Number& number) const {
  if (number.is_free || number.follows.empty()) return number.value;
  return std::ranges::find(numbers, number.follows, &Number::name)->value;
}

void Hypothesis::release(std::size_t index) {
  numbers[index].value = value_of(numbers[index]);
  numbers[index].is_free = true;
}

std::vector<std::size_t> Hypothesis::free_numbers() const {
  std::vector<std::size_t> indices;
  for (std::size_t k = 0; k < numbers.size(); ++k) {
    if (numbers[k].is_free && applies(numbers[k])) indices.push_back(k);
  }
  return indices;
}

Calibration Hypothesis::calibration() const {
  using Role = Number::Role;
  Calibration made = base;
  for (const Convention& convention : conventions)
    made.settings[convention.name] = convention.value;
  for (const Number& number : numbers) {
    const double value = value_of(number);
    if (!applies(number) || (number.is_optional && value == number.start)) continue;
    switch (number.role) {
      case Role::attribute:
      case Role::constant:
        made.settings.set(number.name(), value);
        break;
      case Role::input_scale:
        made.inputs.at(number.key).units.scale = value;
        break;
      case Role::first_mask_value:
      case Role::second_mask_value:
        made.inputs.at(number.key).mask->values[number.role == Role::second_mask_value] = value;
        break;
      case Role::solution_scale:
        made.solution.scale = value;
        break;
      case Role::solution_offset:
        made.solution.offset = value;
    }
  }
  if (made.inputs.contains("initial")) made.inputs["initial"].units.offset = made.solution.offset;
  if (level) made.refinement = int64_t{1} << *level;
  return made;
}

}  // namespace residua::fitting
