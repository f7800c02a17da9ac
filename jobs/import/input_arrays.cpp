#include "jobs/import/input_arrays.hpp"

#include <boost/algorithm/string/predicate.hpp>

#include <algorithm>
#include <format>
#include <ranges>

namespace residua {
namespace {

PdebenchOptions pdebench_options(const Settings& settings) {
  PdebenchOptions options{
      .cell_stride = settings.integer("cell_stride", 1, {.min = 1, .max = 1e9}),
      .frame_stride = settings.integer("frame_stride", 1, {.min = 1, .max = 1e9})};
  if (!settings.has("cell_stride")) options.cell_stride = 0;
  if (!settings.has("frame_stride")) options.frame_stride = 0;
  if (settings.has("boundary")) {
    options.boundary = settings.choice("boundary", "", {"periodic", "outflow"});
  }
  return options;
}

ArrayFile arrays_of(const PdebenchFile& data) {
  ArrayFile file{.path = data.path(), .attributes = data.attributes()};
  for (const std::string& name : data.input_names()) {
    file.arrays[name] = [&data, name] {
      if (data.is_shared(name)) return stored_tensor(data.input(name, 0), data.path(), name);
      std::vector<int64_t> shape = data.input(name, 0).sizes().vec();
      shape.insert(shape.begin(), data.samples());
      const auto read = [&data, name](int64_t /*axis*/, int64_t sample) {
        return data.input(name, sample);
      };
      return StoredArray{.file = data.path(), .shape = shape, .read_slice = read};
    };
  }
  return file;
}

}  // namespace

InputArrays::InputArrays(const ImportRequest& request)
    : suggests_calibration_(!request.is_for_calibration && !request.calibration) {
  open_file(request);
  name_arrays(request);
}

void InputArrays::open_file(const ImportRequest& request) {
  if (request.given_inputs) {
    file_.path = "inputs";
    folder_ = "inputs/";
    for (const auto& [name, values] : *request.given_inputs) {
      file_.arrays[folder_ + name] = [name, values] {
        return stored_tensor(values, "inputs", "`" + name + "`");
      };
    }
    return;
  }
  if (request.inputs.empty()) {
    file_.path = request.models.at(0).file;  // It settles the grid and the cases.
    return;
  }
  require_readable(request.inputs);
  has_coordinates_ = is_hdf5(request.inputs);
  if (!has_coordinates_ || !is_pdebench(Hdf5Reader(request.inputs))) {
    file_ = open_arrays(request.inputs);
    const auto is_inside = [](const std::string& name) { return name.starts_with("inputs/"); };
    if (std::ranges::any_of(file_.names(), is_inside)) folder_ = "inputs/";
    return;
  }
  pdebench_ =
      std::make_unique<PdebenchFile>(request.inputs, pdebench_options(Settings(request.settings)));
  file_ = arrays_of(*pdebench_);
}

void InputArrays::name_arrays(const ImportRequest& request) {
  for (const auto& [input, array] : request.input_arrays) {
    if (request.settings.find("inputs." + input)) {
      throw InputError({.place = "--input " + input,
                        .cause = "is also given as one number, by --set or by the calibration",
                        .remedy = "keep one"});
    }
    if (file_.arrays.contains(folder_ + array)) {
      array_names_[input] = folder_ + array;
    } else if (array.empty() && file_.arrays.size() == 1) {
      array_names_[input] = file_.names().front();
    } else if (file_.arrays.contains(array) || file_.others.contains(array)) {
      array_names_[input] = array;
    } else {
      throw InputError(
          {.file = path(),
           .place = "--input " + input,
           .cause = array.empty() ? "names no array" : "there is no array `" + array + "`",
           .remedy = file_.arrays.contains("")
                         ? std::format("the file is one array, so write --input {} alone", input)
                         : std::format("write --input {}=ARRAY, with one of {}", input,
                                       describe_names(file_.names()))});
    }
  }
  if (!request.calibration) return;
  for (const auto& [input, conversion] : request.calibration->inputs) {
    if (!conversion.array) continue;
    for (const std::string& name : {folder_ + *conversion.array, *conversion.array}) {
      if (file_.arrays.contains(name)) array_names_.emplace(input, name);
    }
  }
}

std::optional<StoredArray> InputArrays::find(const std::string& input) const {
  if (array_names_.contains(input)) return file_.choose(array_names_.at(input));
  for (const std::string& name : {folder_ + input, input}) {
    if (file_.arrays.contains(name) || file_.others.contains(name)) return file_.choose(name);
  }
  const Value* attribute = file_.attributes.find(input);
  if (attribute && attribute->is_number()) {
    return stored_tensor(at::scalar_tensor(attribute->number(), at::kDouble), path(),
                         "attribute " + input);
  }
  if (attribute && attribute->is<Value::Array>()) {
    throw InputError({.file = path(),
                      .place = "attribute " + input,
                      .cause = "has several entries, but an attribute can only give one number",
                      .remedy = "store it as a dataset"});
  }
  return {};
}

InputError InputArrays::missing(const std::string& input, std::string_view physics) const {
  std::string holds = "it holds " + describe_names(file_.names());
  if (file_.arrays.empty()) holds = "it holds no array of real numbers";
  if (file_.arrays.contains("")) holds = "it is one array, without a name";
  std::string remedy = std::format("add --set inputs.{}=NUMBER for all cases", input);
  if (pdebench_) {
    holds = "neither its name nor its attributes give it";
  } else {
    remedy = std::format("store an array of that name, as `np.savez(FILE, {}=...)` does, or {}",
                         input, remedy);
    remedy += std::format("; name another array with --input {}{}", input,
                          file_.arrays.contains("") ? "" : "=ARRAY");
  }
  if (input != "initial" && suggests_calibration_) {
    remedy += "; `residua calibrate` fits a missing number, and the values behind a mask";
  }
  return InputError({.file = path(),
                     .cause = std::format("lacks the input `{}` of {}; {}", input, physics, holds),
                     .remedy = remedy});
}

InputError InputArrays::missing_coordinate(const std::string& axis) const {
  return InputError(
      {.file = path(),
       .cause =
           std::format("lacks `{}`, the coordinate of the points that the models lie on", axis),
       .remedy = std::format("store it in the file of --inputs, as [point] or [case, point]; name "
                             "another array with --input {}=ARRAY",
                             axis)});
}

std::vector<std::string> InputArrays::unused(const std::vector<std::string>& known,
                                             std::string_view physics,
                                             const ImportRequest& request) const {
  std::vector<std::string> paths = file_.names();
  paths.insert(paths.end(), file_.others.begin(), file_.others.end());
  std::vector<std::string> others;
  for (const std::string& path : paths) {
    const bool is_named = std::ranges::count(array_names_ | std::views::values, path) > 0;
    if (is_named || !path.starts_with(folder_)) continue;
    const std::string name = path.substr(folder_.size());
    const std::string axis = axis_meant_by(name);
    if (std::ranges::count(known, name) > 0) continue;
    for (const std::string& input : known) {
      const bool is_meant = name.empty() || boost::iequals(name, input);
      if (is_meant && !find(input)) throw missing(input, physics);
    }
    if (has_coordinates_ && count_space_axes({axis}) > 0) continue;
    if (!folder_.empty() && axis.empty() && file_.arrays.contains(path)) {
      throw file_.choose(path).error(
          std::format("is not an input of {}", physics),
          "move it out of /inputs, or rename it: " + suggest(name, known));
    }
    const auto is_this = [&](const ModelRequest& model) {
      return model.file == request.inputs && model.array == path;
    };
    if (std::ranges::none_of(request.models, is_this)) others.push_back(name);
  }
  return others;
}

}  // namespace residua
