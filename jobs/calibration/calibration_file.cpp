#include "jobs/calibration/calibration_file.hpp"

#include <algorithm>
#include <bit>
#include <format>

#include "io/bytes.hpp"
#include "io/file_format.hpp"
#include "io/json.hpp"
#include "io/toml.hpp"

namespace residua {
namespace {

constexpr int calibration_format_version = 1;

std::array<double, 2> read_two_numbers(const Settings& table, const char* key) {
  const Value* given = table.raw(key);
  if (given && given->is<Value::Array>()) {
    const auto& items = given->as<Value::Array>();
    const auto is_finite = [](const Value& x) {
      return x.is_number() && std::isfinite(x.number());
    };
    if (items.size() == 2 && std::ranges::all_of(items, is_finite)) {
      return {items[0].number(), items[1].number()};
    }
  }
  throw table.error(key, given ? "found " + describe(*given) : std::format("`{}` is missing", key),
                    "write two numbers each, as in mask = [0, 1] and values = [3, 12]");
}

InputConversion read_conversion(const Settings& table) {
  InputConversion conversion;
  if (table.has("array")) conversion.array = table.text("array", "");
  if (!table.has("mask") && !table.has("values")) {
    conversion.units = read_units(table, "scale", "offset");
    return conversion;
  }
  conversion.mask = {read_two_numbers(table, "mask"), read_two_numbers(table, "values")};
  if (conversion.mask->labels[0] == conversion.mask->labels[1]) {
    throw table.error("mask", "holds one number twice", "give the two numbers that are stored");
  }
  return conversion;
}

class CalibrationWriter {
 public:
  explicit CalibrationWriter(const CalibrationFit& fit) : fit_(fit) {}

  void line(const std::string& words) { text_ += words + '\n'; }

  void entry(const std::string& key, const Value& value, const std::string& comment) {
    const std::string assignment = key + " = " + as_text(value);
    line(comment.empty() ? assignment : std::format("{:<32}  # {}", assignment, comment));
  }

  /// With what the fit says of the value of that name.
  void fitted(const std::string& key, const Value& value, const std::string& name) {
    entry(key, value, comment_on(name));
  }

  void conversion(const std::string& input, const InputConversion& conversion) {
    const std::string name = "inputs." + input;
    line("\n[" + name + "]");
    if (conversion.array) entry("array", *conversion.array, "");
    if (const std::optional<Mask>& mask = conversion.mask) {
      entry("mask", Value::Array{mask->labels[0], mask->labels[1]}, "as stored");
      line("values = [");
      for (const int i : {0, 1}) {
        line(std::format("  {:<30}  # {}", as_text(mask->values[i]) + ",",
                         comment_on(std::format("{}.values[{}]", name, i))));
      }
      line("]");
      return;
    }
    fitted("scale", conversion.units.scale, name + ".scale");
    if (conversion.units.offset != 0) entry("offset", conversion.units.offset, "the solution's");
  }

  const std::string& text() const { return text_; }

 private:
  static std::string as_text(const Value& value) {
    if (value.is<double>() && std::abs(value.number()) < 1e15) {
      return std::format("{}", value.number());
    }
    if (!value.is<Value::Array>()) return to_json(value);
    std::vector<std::string> items;
    for (const Value& item : value.as<Value::Array>()) items.push_back(as_text(item));
    return "[" + join(items) + "]";
  }

  std::string comment_on(const std::string& name) const {
    const auto found = std::ranges::find(fit_.values, name, &CalibratedValue::name);
    return found == fit_.values.end() ? "" : found->summary();
  }

  const CalibrationFit& fit_;
  std::string text_;
};

}  // namespace

Calibration read_calibration(const Path& path) {
  const Value whole = parse_toml(
      read_user_text(path, "plain text in UTF-8", "name a file that `residua calibrate` wrote"),
      path);
  const Settings file(whole);
  if (file.integer("format_version", 1, {.min = 1}) > calibration_format_version) {
    throw file.error("format_version", "the file is for a newer residua", "upgrade residua");
  }
  if (!file.has("physics")) {
    throw file.error("", "is no calibration, since it has no `physics`",
                     "name a file that `residua calibrate` wrote");
  }
  Calibration calibration{.physics = file.text("physics", ""),
                          .problem = file.text("problem", ""),
                          .solution = read_units(file.table("solution"), "scale", "offset"),
                          .points = file.integers("points", {}, {.min = 1})};
  if (const double given = file.number("discrepancy", 0, non_negative); file.has("discrepancy")) {
    calibration.discrepancy = given;
  }
  if (const int64_t given = file.integer("refinement", 1, {.min = 1}); file.has("refinement")) {
    if (!std::has_single_bit(static_cast<uint64_t>(given))) {
      throw file.error("refinement", std::format("is {}", given), "write 1, 2, 4 or 8");
    }
    calibration.refinement = given;
  }

  // The physics checks these when they are applied.
  const Settings attributes = file.table("attributes");
  for (const std::string& key : attributes.keys()) calibration.settings[key] = *attributes.raw(key);
  const Settings inputs = file.table("inputs");
  for (const std::string& name : inputs.keys()) {
    const Value given = Value(whole.at("inputs"))[name];
    if (given.is<Value::Table>()) {
      calibration.inputs[name] = read_conversion(inputs.table(name));
    } else {
      inputs.number(name, 0);
      calibration.settings.set("inputs." + name, given);
    }
  }
  file.refuse_unread();
  return calibration;
}

std::string calibration_text(const CalibrationFit& fit, const std::string& examples) {
  const Calibration& calibration = fit.calibration;
  CalibrationWriter out(fit);
  out.line("# Fitted by `residua calibrate` to " + printable(examples) + ".");
  out.line("# Apply it with `residua library --calibration`. Any value may be edited, but the");
  out.line("# discrepancy was measured with these. +- is a standard error.");
  if (fit.verdict == CalibrationVerdict::wrong) out.line("# The equation does not fit the data.");
  out.entry("format_version", calibration_format_version, "");
  out.entry("physics", calibration.physics, "");
  if (!calibration.problem.empty()) {
    out.entry("problem", calibration.problem, "a digest of the problem that was fitted");
  }
  out.entry("points", Value::array_of(calibration.points), "of the examples' inputs");
  out.entry("discrepancy", calibration.discrepancy.value(), "relative to the solution's norm");
  if (calibration.refinement) {
    out.entry("refinement", *calibration.refinement, "the multiple of that grid to rank on");
  }

  out.line("\n[attributes]");
  for (const auto& [key, value] : calibration.settings.as<Value::Table>()) {
    if (key != "inputs") out.fitted(key, value, key);
  }
  out.line("\n# A value in the equation is scale * stored + offset.\n[solution]");
  out.fitted("scale", calibration.solution.scale, "solution.scale");
  out.fitted("offset", calibration.solution.offset, "solution.offset");
  if (const Value* numbers = calibration.settings.find("inputs")) {
    out.line("\n[inputs]");
    for (const auto& [name, value] : numbers->as<Value::Table>()) {
      out.fitted(name, value, "inputs." + name);
    }
  }
  for (const auto& [name, conversion] : calibration.inputs) out.conversion(name, conversion);
  return out.text();
}

}  // namespace residua
