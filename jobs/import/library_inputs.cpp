#include "jobs/import/library_inputs.hpp"

#include <boost/algorithm/string/predicate.hpp>

#include <algorithm>
#include <numeric>
#include <ranges>

#include "jobs/calibration/conventions.hpp"
#include "jobs/ranking/case_loop.hpp"
#include "jobs/ranking/library_coordinates.hpp"
#include "rank/field_mismatch.hpp"
#include "solvers/tangent/equation/declared_problem.hpp"

namespace residua {
namespace {

/// A physics' inputs do not depend on the frames, which are known only once the models are.
constexpr int64_t any_frames = 3;
constexpr int64_t usual_examples = 10;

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

StatedAxes stated_axes(const std::string& input, const ImportRequest& request) {
  const std::string subject = "inputs." + input;
  const auto found = request.input_axes.find(subject);
  return {subject, found == request.input_axes.end() ? AxisNames() : found->second};
}

bool is_one_number(const StoredArray& array) {
  return std::ranges::count(array.shape, 1) == std::ssize(array.shape);
}

/// Its axes after the first, not counting those of length 1.
int64_t axes_per_case(const StoredArray& array) {
  if (array.shape.empty()) return 0;
  return std::ranges::count_if(std::span(array.shape).subspan(1), [](int64_t n) { return n != 1; });
}

/// The axes of an input that has `per_case` of them in each case.
AxisNames input_axes(AxisNames candidate, std::size_t per_case) {
  std::erase(candidate, "time");
  candidate.resize(std::min(per_case + 1, candidate.size()));
  return candidate;
}

/// Coordinates that all cases share, as the only case.
StoredArray as_one_case(const StoredArray& vector) {
  const Tensor values = vector.read_whole().unsqueeze(0);
  return stored_tensor(values, vector.file, vector.place);
}

/// Whether coordinates are those of listed points. A grid's never turn back along the last axis.
bool list_points(const std::optional<StoredArray>& x, const std::optional<StoredArray>& y) {
  if (!x || !y || x->shape != y->shape || x->shape.empty() || x->shape.size() > 2) return false;
  const auto turns_back = [](const StoredArray& array) {
    const Tensor steps =
        (array.shape.size() == 1 ? array.read_whole() : array.read_slice(0, 0)).diff();
    return (steps > 0).any().item<bool>() && (steps < 0).any().item<bool>();
  };
  return turns_back(*x) || turns_back(*y);
}

StoredArray first_predictions(const ImportRequest& request) {
  const ModelRequest& model = request.models.at(0);
  if (!model.values.defined() && torch_format(model.file) == TorchFormat::script) {
    throw InputError(
        {.file = model.file,
         .cause = "is a program, and no input is a field that could tell its grid",
         .remedy = "store `initial`, or a coefficient field, in the file of --inputs"});
  }
  return array_of(model);
}

}  // namespace

LibraryInputs::LibraryInputs(const ImportRequest& request)
    : is_calibrated_(request.calibration.has_value()),
      is_for_calibration_(request.is_for_calibration),
      is_in_memory_(request.given_inputs.has_value()),
      given_(request.settings) {
  given_.erase("inputs");
  open_file(request);
  name_arrays(request);
  lay_settings_over(request);
  find_grid(request);
  open_inputs(request);
  choose_cases(request);
  check_unused_arrays(request);
  if (!is_calibrated_ && !is_for_calibration_) look_for_mask();
  if (!is_declared()) return;
  // What is left out has the problem's own value, which a model must not be told is zero.
  std::erase_if(layouts_, [&](const InputLayout& layout) {
    return !constants_.contains(layout.name) && !arrays_.contains(layout.name);
  });
}

void LibraryInputs::open_file(const ImportRequest& request) {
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
  pdebench_ = std::make_unique<PdebenchFile>(request.inputs, pdebench_options(Settings(given_)));
  given_.erase("cell_stride");
  given_.erase("frame_stride");
  file_ = arrays_of(*pdebench_);
  notes_ = pdebench_->notes();
}

void LibraryInputs::name_arrays(const ImportRequest& request) {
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
  conversions_ = request.calibration->inputs;
  solution_units_ = request.calibration->solution;
  for (const auto& [input, conversion] : conversions_) {
    if (!conversion.array) continue;
    for (const std::string& name : {folder_ + *conversion.array, *conversion.array}) {
      if (file_.arrays.contains(name)) array_names_.emplace(input, name);
    }
  }
}

void LibraryInputs::lay_settings_over(const ImportRequest& request) {
  if (given_.find("physics")) {
    throw Settings(given_).error("physics", "is not a setting", "give it as the first argument");
  }
  attributes_ = file_.attributes;
  const Value declared = attributes_["physics"];
  attributes_.merge(given_);
  attributes_["physics"] = request.physics;
  if (pdebench_ && request.physics != pdebench_->physics()) {
    throw InputError({.file = path(),
                      .cause = std::format("is PDEBench data for {}, not for {}",
                                           pdebench_->physics(), request.physics),
                      .remedy = "name that physics"});
  }
  if (attributes_.find("problem") && !attributes_.find("models_on") &&
      list_points(find("x"), find("y"))) {
    attributes_["models_on"] = "points";
  }
  stated_ = attributes_;
  if (is_for_calibration_) {
    const std::optional<StoredArray> initial = find("initial");
    attributes_ = fitting::with_required_attributes(stated_, initial ? axes_per_case(*initial) : 0);
  }
  try {
    kind_ = physics_kind(Settings(attributes_));
  } catch (const InputError& error) {
    Fault fault = error.fault();
    if (!attributes_.find("problem")) {
      fault.remedy += "; give each with --set KEY=VALUE, or fit them with `residua calibrate`";
    }
    throw InputError(fault);
  }
  if (declared.is<std::string>() && declared.as<std::string>() != kind_.name) {
    notes_.push_back(std::format("{} declares the physics `{}`, and is read as {}", path().string(),
                                 describe(declared), kind_.name));
  }
  axes_ = names_of(kind_.axes);
  axes_.insert(axes_.begin(), "case");
}

std::optional<std::string> LibraryInputs::grid_input(const ImportRequest& request) const {
  std::vector<std::string> names = {"forcing", "diffusion"};
  if (has_time()) names = {"initial"};
  std::erase_if(names,
                [&](const std::string& name) { return request.settings.find("inputs." + name); });
  for (const std::string& name : names) {
    if (const auto stored = find(name); stored && !is_one_number(*stored)) return name;
  }
  for (const std::string& name : names | std::views::reverse) {
    const bool can_be_fitted = is_for_calibration_ && name == "forcing";
    if (!find(name) && !can_be_fitted) throw missing(name);
  }
  return std::nullopt;
}

void LibraryInputs::find_grid(const ImportRequest& request) {
  if (is_declared()) return find_declared_grid(request);
  const std::optional<std::string> field = grid_input(request);
  if (!field) {
    const ModelRequest& model = request.models.at(0);
    return take_grid(first_predictions(request), {model.name, model.axes}, axes_);
  }
  const std::string& name = *field;
  const std::optional<StoredArray> stored = find(name);
  const AxisNames axes = input_axes(axes_, axes_.size());
  const StatedAxes stated = stated_axes(name, request);
  if (kind_.name == "compressible" && axes.size() == 3 && stored->shape.size() == 4 &&
      std::ranges::count(stored->shape, 1) == 0) {
    throw stored->error("shape is " + describe(stored->shape) + ", but the flow is declared in 1D",
                        "for a 2D grid, add --set length_y=LENGTH");
  }
  take_grid(*stored, stated, axes);
}

/// From `initial`, or else a coefficient field, or else the first model's predictions.
void LibraryInputs::find_declared_grid(const ImportRequest& request) {
  const DeclaredProblem declared{Settings(attributes_)};
  const int64_t space = count_space_axes(axes_) + std::ranges::count(axes_, "point");
  const auto make_room_for_fields = [&](const StoredArray& stored, int64_t others) {
    if (!kind_.may_add_fields() || axes_per_case(stored) <= others) return;
    kind_.axes.push_back({"field"});
    axes_.emplace_back("field");
  };
  if (const auto initial = has_time() ? find("initial") : std::nullopt;
      initial && !is_one_number(*initial)) {
    make_room_for_fields(*initial, space);
    return take_grid(*initial, stated_axes("initial", request), input_axes(axes_, axes_.size()));
  }
  for (const std::string& name : declared.coefficients()) {
    const std::optional<StoredArray> stored = find(name);
    if (!stored || axes_per_case(*stored) == 0) continue;
    if (axes_.back() == "field") grid_ = {std::ssize(declared.as_written().fields)};
    return take_grid(*stored, stated_axes(name, request), input_axes(axes_, space));
  }
  const ModelRequest& model = request.models.at(0);
  const StoredArray stored = first_predictions(request);
  make_room_for_fields(stored, std::ssize(axes_) - 1);
  take_grid(stored, {model.name, model.axes}, axes_);
}

/// Puts the array's extents, but for cases and time, before any that `grid_` has.
void LibraryInputs::take_grid(const StoredArray& stored, const StatedAxes& stated,
                              const AxisNames& axes) {
  const ArrangedArray array(stored, stated, axes, {});
  stored_cases_ = array.shape().front();
  grid_.insert(grid_.begin(), array.shape().begin() + 1 + std::ranges::count(axes, "time"),
               array.shape().end());

  const auto misfit = [&](const std::string& why) {
    return stored.error(
        std::format("shape is {}, read as {}: {}", describe(stored.shape), describe_axes(axes),
                    why),
        std::format("store those axes, or state their order with --axes {}=AXES", stated.subject));
  };
  for (std::size_t i = 1; i <= grid_.size(); ++i) {
    const ArrayAxis& axis = kind_.axes[kind_.axes.size() - i];
    if (grid_[grid_.size() - i] >= axis.least) continue;
    throw misfit(std::format("the {} axis needs a length of at least {}", axis.name, axis.least));
  }
  try {
    layouts_ = make_family(Settings(attributes_), any_frames)->inputs();
  } catch (const FieldMismatch&) {
    throw misfit(std::format("the last axis does not hold the fields of {}", kind_.name));
  }
}

void LibraryInputs::open_inputs(const ImportRequest& request) {
  check_named_inputs(request);
  const Settings numbers = Settings(request.settings).table("inputs");
  std::vector<std::string> subjects;
  for (InputLayout& layout : layouts_) {
    const double number = numbers.number(layout.name, 0);
    if (numbers.has(layout.name)) {
      constants_[layout.name] = at::full(layout.shape, number, at::kDouble);
    } else {
      open_input(layout, request);
    }
    subjects.push_back("inputs." + layout.name);
  }
  numbers.refuse_unread();
  for (const auto& [subject, axes] : request.input_axes) {
    if (std::ranges::count(subjects, subject) > 0) continue;
    throw InputError({.place = "--axes " + subject,
                      .cause = std::format("is not an input of {}", kind_.name),
                      .remedy = suggest(subject, subjects)});
  }
}

void LibraryInputs::check_named_inputs(const ImportRequest& request) const {
  const std::vector<std::string> known = names_of(layouts_);
  const auto require_known = [&](const std::string& name, const Path& file, std::string place) {
    if (std::ranges::count(known, name) > 0) return;
    throw InputError({.file = file,
                      .place = std::move(place),
                      .cause = std::format("is not an input of {}", kind_.name),
                      .remedy = suggest(name, known)});
  };
  for (const auto& [name, array] : request.input_arrays) require_known(name, {}, "--input " + name);
  for (const auto& [name, conversion] : conversions_) {
    require_known(name, request.calibration_file, "`inputs." + name + "`");
    if (!find(name)) throw missing(name);
  }
}

void LibraryInputs::open_input(InputLayout& layout, const ImportRequest& request) {
  std::optional<StoredArray> stored = find(layout.name);
  if (!stored && !layout.is_coordinate && (layout.optional || is_for_calibration_)) return;
  if (!stored && layout.is_coordinate) throw missing_coordinate(layout.name);
  if (!stored) throw missing(layout.name);
  if (layout.is_coordinate && stored->shape.size() == 1) stored = as_one_case(*stored);
  if (is_one_number(*stored)) {
    const auto number = stored->read_slice(0, 0).item<double>();
    constants_[layout.name] = at::full(layout.shape, number, at::kDouble);
    return;
  }
  if (!layout.field_shape.empty() && axes_per_case(*stored) > 0) layout.shape = layout.field_shape;
  const ArrangedArray array(*stored, stated_axes(layout.name, request),
                            input_axes(axes_, layout.shape.size()), layout.shape);
  if (array.shape().front() == 1) {
    constants_[layout.name] = array.read(0).to(at::kDouble);
    return;
  }
  if (stored_cases_ == 1) stored_cases_ = array.shape().front();
  if (array.shape().front() != stored_cases_) {
    throw stored->error(
        std::format("has {} cases, but the other inputs have {}", array.shape()[0], stored_cases_),
        "store one entry for each case, or one for all");
  }
  arrays_.emplace(layout.name, array);
}

void LibraryInputs::choose_cases(const ImportRequest& request) {
  CaseRange range = request.cases.value_or(pdebench_ ? pdebench_->held_out() : CaseRange());
  if (is_for_calibration_ && !request.cases) {
    range = {.count = std::min(stored_cases_, usual_examples)};
  }
  if (range.count == 0) range.count = stored_cases_ - range.first;
  if (range.count < 1 || range.end() > stored_cases_) {
    throw InputError({.file = path(),
                      .place = "--cases",
                      .cause = std::format("the file has only {} cases", stored_cases_),
                      .remedy = std::format("choose a range within 0:{}", stored_cases_)});
  }
  if (pdebench_ && !request.cases && !is_for_calibration_) {
    notes_.push_back(
        std::format("samples {}:{} of {} are the held-out ones; --cases chooses others",
                    range.first, range.end(), stored_cases_));
  }
  const int64_t batch = default_batch_size(c10::multiply_integers(grid_));
  cases_ = {.range = range,
            .batch_size = request.batch_size > 0 ? request.batch_size : batch,
            .read = [this](int64_t index) { return read(index); }};
}

/// A misspelt optional input would otherwise change the equation in silence.
void LibraryInputs::check_unused_arrays(const ImportRequest& request) {
  const std::vector<std::string> known = names_of(layouts_);
  std::vector<std::string> paths = file_.names();
  paths.insert(paths.end(), file_.others.begin(), file_.others.end());
  std::vector<std::string> unused;
  for (const std::string& path : paths) {
    const bool is_named = std::ranges::count(array_names_ | std::views::values, path) > 0;
    if (is_named || !path.starts_with(folder_)) continue;
    const std::string name = path.substr(folder_.size());
    const std::string axis = axis_meant_by(name);
    if (std::ranges::count(known, name) > 0) continue;
    for (const std::string& input : known) {
      const bool is_meant = name.empty() || boost::iequals(name, input);
      if (is_meant && !find(input)) throw missing(input);
    }
    if (has_coordinates_ && count_space_axes({axis}) > 0) continue;
    if (!folder_.empty() && axis.empty() && file_.arrays.contains(path)) {
      throw file_.choose(path).error(
          std::format("is not an input of {}", kind_.name),
          "move it out of /inputs, or rename it: " + suggest(name, known));
    }
    const auto is_this = [&](const ModelRequest& model) {
      return model.file == request.inputs && model.array == path;
    };
    if (std::ranges::none_of(request.models, is_this)) unused.push_back(name);
  }
  if (unused.empty()) return;
  notes_.push_back(std::format("{} also holds {}, but the inputs of {} are only {}",
                               path().string(), describe_names(unused), kind_.name, join(known)));
}

/// A field of zeros and ones rarely holds the values that it stands for.
void LibraryInputs::look_for_mask() {
  CaseStream first = cases_;
  first.batch_size = std::min(cases_.batch_size, usual_examples);
  for (const auto& [name, fields] : first.batch_from(first.range.first).inputs) {
    const auto labels = mask_labels(fields);
    if (name == "initial" || is_coordinate(name) || !labels || (*labels)[0] > 0) continue;
    mask_advice_ = std::format(
        "`{}` holds only {:g} and {:g}, as a mask does. To fit the values that these stand for, "
        "run `residua calibrate` on about ten solved examples, and add --calibration FILE here",
        name, (*labels)[0], (*labels)[1]);
    notes_.push_back(mask_advice_);
  }
}

bool LibraryInputs::is_coordinate(const std::string& input) const {
  return std::ranges::any_of(layouts_, [&](const InputLayout& layout) {
    return layout.is_coordinate && layout.name == input;
  });
}

bool LibraryInputs::has_fields() const {
  const auto is_field = [](const auto& input) { return input.second.dim() > 0; };
  return std::ranges::any_of(read_stored(cases_.range.first), is_field);
}

std::optional<StoredArray> LibraryInputs::find(const std::string& input) const {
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

InputError LibraryInputs::missing(const std::string& input) const {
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
  if (input != "initial" && !is_for_calibration_ && !is_calibrated_) {
    remedy += "; `residua calibrate` fits a missing number, and the values behind a mask";
  }
  return InputError(
      {.file = path(),
       .cause = std::format("lacks the input `{}` of {}; {}", input, kind_.name, holds),
       .remedy = remedy});
}

InputError LibraryInputs::missing_coordinate(const std::string& axis) const {
  return InputError(
      {.file = path(),
       .cause =
           std::format("lacks `{}`, the coordinate of the points that the models lie on", axis),
       .remedy = std::format("store it in the file of --inputs, as [point] or [case, point]; name "
                             "another array with --input {}=ARRAY",
                             axis)});
}

std::unique_ptr<PhysicsFamily> LibraryInputs::make_family(const Settings& attributes,
                                                          int64_t frames) const {
  std::vector<int64_t> prediction = grid_;
  if (has_time()) prediction.insert(prediction.begin(), frames);
  const double values =
      std::accumulate(prediction.begin(), prediction.end(), 1.0, std::multiplies<>());
  if (values > LibraryLimits::case_values) {
    throw InputError(
        {.file = path(),
         .cause = std::format("a prediction of shape {} passes the limit of {} numbers",
                              describe(prediction), LibraryLimits::case_values),
         .remedy = "use fewer frames, or a coarser grid"});
  }
  return physics_kind(attributes).make(attributes, prediction);
}

CaseInputs LibraryInputs::read_stored(int64_t index) const {
  CaseInputs inputs = constants_;
  for (const auto& [name, array] : arrays_) inputs[name] = array.read(index).to(at::kDouble);
  return inputs;
}

CaseInputs LibraryInputs::converted(CaseInputs inputs, const std::string& place) const {
  for (const auto& [name, conversion] : conversions_) {
    try {
      inputs.at(name) = conversion.to_physical(inputs.at(name).to(at::kDouble));
    } catch (const InputError& error) {
      Fault fault = error.fault();
      fault.file = path();
      fault.place = std::format("input `{}`{}", name, place);
      throw InputError(fault);
    }
  }
  return inputs;
}

CaseInputs LibraryInputs::read(int64_t index) const {
  return converted(read_stored(index), std::format(", case {}", index));
}

InputBatch LibraryInputs::read_all() const {
  const CaseRange range = cases_.range;
  CaseInputs inputs;
  for (const auto& [name, value] : constants_) {
    inputs[name] = value.expand(with_cases(range.count, value));
  }
  for (const auto& [name, array] : arrays_) inputs[name] = array.read(range.first, range.count);
  return {.range = range, .inputs = converted(inputs, "")};
}

CaseStream LibraryInputs::uncalibrated_cases() const {
  CaseStream stored = cases_;
  stored.read = [this](int64_t index) { return read_stored(index); };
  return stored;
}

void LibraryInputs::require_declared_times(const PhysicsFamily& family, int64_t frames) const {
  const std::vector<AxisCoordinates> axes = family.coordinates();
  const auto time = std::ranges::find(axes, "time", &AxisCoordinates::axis);
  for (const std::string& name : file_.names()) {
    if (frames < 3 || time == axes.end() || axis_meant_by(Path(name).filename()) != "time")
      continue;
    const StoredArray stored = file_.choose(name);
    // The frames may have been saved without the initial one.
    if (stored.shape != std::vector{frames} && stored.shape != std::vector{frames - 1}) continue;
    const Tensor times = stored.read_whole().to(at::kDouble);
    AxisCoordinates declared = *time;
    declared.values = declared.values.slice(0, -times.size(0));
    // A calibration chooses its own duration, and tries it on solutions.
    if (is_calibrated_ || is_for_calibration_ || is_an_index(name, times, declared.values)) {
      declared.values = at::linspace(times[0], times[-1], times.size(0), at::kDouble);
    }
    if (const auto fault = disagreement(times, declared)) {
      throw stored.error(fault->cause, fault->remedy);
    }
  }
}

Value LibraryInputs::checked_attributes(int64_t frames) const {
  const Settings attributes(attributes_);
  const std::unique_ptr<PhysicsFamily> family = make_family(attributes, frames);
  require_declared_times(*family, frames);
  for (const char* key : {"discrepancy", "refinement"}) {
    // An existing library's calibration still holds, but another file may mean something else.
    const bool is_meant = given_.find(key) || (!is_calibrated_ && file_.attributes.find("physics"));
    if (is_meant && !is_for_calibration_) attributes.raw(key);
  }
  const Value resolved = attributes.resolved();
  Value checked = Value::Table{};
  for (const auto& [key, value] : resolved.as<Value::Table>()) {
    if (stated_.find(key)) checked[key] = value;
  }
  if (pdebench_ && pdebench_->matches_our_scheme() && !is_for_calibration_ &&
      !checked.find("refinement"))
    checked["refinement"] = 1;
  for (const std::string& key : attributes.keys()) {
    if (!given_.find(key)) attributes.raw(key);  // A file may have other attributes.
  }
  attributes.refuse_unread();
  if (is_for_calibration_) return checked;

  // A calibration has chosen its own lengths, and has tried them on solutions.
  if (!pdebench_ && has_coordinates_ && !is_calibrated_) {
    std::vector<AxisCoordinates> space = family->coordinates();
    std::erase_if(space, [](const AxisCoordinates& each) { return each.axis == "time"; });
    check_coordinates(Hdf5Reader(path()), {}, space);
  }
  if (!is_in_memory_) require_well_posed(*family);  // Ranking does that next.
  return checked;
}

void LibraryInputs::require_well_posed(const PhysicsFamily& family) const {
  for (int64_t index = cases_.range.first; index < cases_.range.end(); ++index) {
    const CaseInputs inputs = read(index);
    const auto is_finite = [](const auto& input) {
      return input.second.isfinite().all().is_nonzero();
    };
    try {
      if (std::ranges::all_of(inputs, is_finite)) family.pose(inputs);
    } catch (const InputError& error) {
      Fault fault = error.fault();
      fault.file = path();
      fault.place = (is_declared() ? fault.place + ", " : "") + std::format("case {}", index);
      if (!mask_advice_.empty()) fault.remedy += ". " + mask_advice_;
      throw InputError(fault);
    }
  }
}

}  // namespace residua
