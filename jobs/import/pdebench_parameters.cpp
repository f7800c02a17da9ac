#include "jobs/import/pdebench_parameters.hpp"

#include <algorithm>
#include <regex>

#include "io/yaml.hpp"

namespace residua {
namespace {

struct TwoFieldParameter {
  std::string input;
  std::string key;  ///< Under `sim` in a `config`.
  double released;
};

const std::vector<TwoFieldParameter> two_field_parameters = {
    {"diffusion_u", "Du", 1e-3}, {"diffusion_v", "Dv", 5e-3}, {"k", "k", 5e-3}};

}  // namespace

CaseInputs pdebench_two_field_parameters() {
  CaseInputs inputs;
  for (const TwoFieldParameter& parameter : two_field_parameters) {
    inputs[parameter.input] = at::scalar_tensor(parameter.released, at::kDouble);
  }
  return inputs;
}

double configured_parameter(const Hdf5Reader& file, const std::string& group,
                            const std::string& input) {
  const std::string& key =
      std::ranges::find(two_field_parameters, input, &TwoFieldParameter::input)->key;
  const Value config = file.attributes(group)["config"];
  if (config.is<std::string>()) {
    if (const auto number = yaml_number(config.as<std::string>(), {"sim", key})) return *number;
    if (const auto number = yaml_number(config.as<std::string>(), {key})) return *number;
  }
  throw InputError(
      {.file = file.path(),
       .place = std::format("group /{}, attribute config", group),
       .cause = config.is_null() ? "is missing, though other groups have one"
                                 : std::format("is not YAML with a number under `sim.{}`", key),
       .remedy =
           std::format("restore it, or give `residua library` --set inputs.{}=NUMBER", input)});
}

std::optional<double> number_in_name(const Hdf5Reader& file, const std::string& key) {
  const std::string name = file.path().filename().string();
  const std::regex pattern("(?:^|_)" + key + R"((\d{1,9}(?:\.\d*)?(?:[eE][-+]?\d{1,2})?))");
  if (std::smatch found; std::regex_search(name, found, pattern)) return std::stod(found[1]);
  const Value attribute = file.attributes()[key];
  return attribute.is_number() ? std::optional(attribute.number()) : std::nullopt;
}

std::string boundary_in_name(const Path& path) {
  const std::string name = "_" + path.stem().string() + "_";
  const bool is_periodic = name.find("_periodic_") != std::string::npos;
  const bool is_outflow = name.find("_trans_") != std::string::npos;
  if (is_periodic != is_outflow) return is_periodic ? "periodic" : "outflow";
  throw InputError({.file = path,
                    .cause = "the boundary is unknown: only a released file's name tells it, by "
                             "`_periodic_` or `_trans_`",
                    .remedy = "add --set boundary=periodic, or boundary=outflow"});
}

}  // namespace residua
