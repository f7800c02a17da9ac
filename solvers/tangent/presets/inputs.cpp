#include "solvers/tangent/presets/inputs.hpp"

#include <format>

#include "rank/field_mismatch.hpp"

namespace residua {
namespace {

InputError wrong_sign(const std::string& name, double value, std::string remedy) {
  return InputError({.place = "dataset /inputs/" + name,
                     .cause = std::format("the {} is {}", name, value),
                     .remedy = std::move(remedy)});
}

}  // namespace

double positive_input(const CaseInputs& inputs, const std::string& name, std::string_view meaning) {
  const auto value = inputs.at(name).item<double>();
  if (value > 0) return value;
  throw wrong_sign(name, value, std::format("give the positive {}", meaning));
}

double non_negative_input(const CaseInputs& inputs, const std::string& name,
                          std::string_view meaning) {
  const auto value = inputs.at(name).item<double>();
  if (value >= 0) return value;
  throw wrong_sign(name, value, std::format("give the {}, positive or zero", meaning));
}

std::vector<double> read_lengths(const Settings& attributes, std::size_t axes) {
  std::vector<double> lengths = {attributes.number("length_x", 1, positive)};
  if (axes > 1) lengths.push_back(attributes.number("length_y", 1, positive));
  return lengths;
}

void require_fields(const Settings& attributes, at::IntArrayRef prediction,
                    const std::vector<std::string>& fields, std::string_view hint) {
  if (prediction.back() == std::ssize(fields)) return;
  std::vector<int64_t> needed = prediction.vec();
  needed.back() = std::ssize(fields);
  throw FieldMismatch(
      {.file = attributes.error("", "", "").fault().file,
       .place = "group /candidates",
       .cause = std::format("one case has shape {}, where {} fields would make it {}",
                            describe(prediction), fields.size(), describe(needed)),
       .remedy = std::format("store the fields ({}) along the last axis{}", join(fields), hint)});
}

}  // namespace residua
