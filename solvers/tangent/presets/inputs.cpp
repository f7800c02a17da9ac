#include "solvers/tangent/presets/inputs.hpp"

#include <algorithm>
#include <format>

#include "io/toml.hpp"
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

std::vector<int64_t> read_task_points(const Settings& attributes,
                                      const std::vector<int64_t>& model) {
  if (model.empty()) return model;
  // A result file keeps a list as text.
  const Value* given = attributes.raw("task_points");
  const Settings source = given && given->is<std::string>()
                              ? Settings(parse_assignment("task_points=" + describe(*given)))
                              : attributes;
  std::vector<int64_t> points = source.integers("task_points", model, {.min = 1, .max = 1 << 20});
  attributes.record("task_points", points.size() == 1 ? points.front() : Value::array_of(points));
  if (points.size() == 1) points.resize(model.size(), points.front());
  if (!std::ranges::equal(points, model, std::greater_equal<>())) {
    throw attributes.error("task_points",
                           std::format("is {}, but the models have {} points",
                                       describe(at::IntArrayRef(points)), describe(model)),
                           "give at least as many, for all axes of space or for each");
  }
  return points;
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
