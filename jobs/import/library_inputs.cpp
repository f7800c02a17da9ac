#include "jobs/import/library_inputs.hpp"

#include <algorithm>
#include <ranges>

#include "jobs/calibration/conventions.hpp"
#include "jobs/ranking/case_loop.hpp"
#include "jobs/ranking/library_coordinates.hpp"

namespace residua {
namespace {

constexpr int64_t usual_examples = 10;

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

}  // namespace

LibraryInputs::LibraryInputs(const ImportRequest& request)
    : stored_(request),
      is_calibrated_(request.calibration.has_value()),
      is_for_calibration_(request.is_for_calibration),
      is_in_memory_(request.given_inputs.has_value()),
      given_(request.settings) {
  given_.erase("inputs");
  if (pdebench()) {
    given_.erase("cell_stride");
    given_.erase("frame_stride");
    notes_ = pdebench()->notes();
  }
  if (request.calibration) {
    conversions_ = request.calibration->inputs;
    solution_units_ = request.calibration->solution;
  }
  lay_settings_over(request);
  grid_ = find_input_grid(request, stored_, attributes_, kind_);
  open_inputs(request);
  choose_cases(request);
  note_unused_arrays(request);
  if (!is_calibrated_ && !is_for_calibration_) look_for_mask();
  if (!is_declared()) return;
  // What is left out has the problem's own value, which a model must not be told is zero.
  std::erase_if(grid_.layouts, [&](const InputLayout& layout) {
    return !constants_.contains(layout.name) && !arrays_.contains(layout.name);
  });
}

void LibraryInputs::lay_settings_over(const ImportRequest& request) {
  if (given_.find("physics")) {
    throw Settings(given_).error("physics", "is not a setting", "give it as the first argument");
  }
  attributes_ = stored_.file().attributes;
  const Value declared = attributes_["physics"];
  attributes_.merge(given_);
  attributes_["physics"] = request.physics;
  if (pdebench() && request.physics != pdebench()->physics()) {
    throw InputError({.file = path(),
                      .cause = std::format("is PDEBench data for {}, not for {}",
                                           pdebench()->physics(), request.physics),
                      .remedy = "name that physics"});
  }
  if (attributes_.find("problem") && !attributes_.find("models_on") &&
      list_points(stored_.find("x"), stored_.find("y"))) {
    attributes_["models_on"] = "points";
  }
  stated_ = attributes_;
  if (is_for_calibration_) {
    const std::optional<StoredArray> initial = stored_.find("initial");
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
}

void LibraryInputs::open_inputs(const ImportRequest& request) {
  check_named_inputs(request);
  const Settings numbers = Settings(request.settings).table("inputs");
  std::vector<std::string> subjects;
  for (InputLayout& layout : grid_.layouts) {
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
  const std::vector<std::string> known = names_of(grid_.layouts);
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
    if (!stored_.find(name)) throw stored_.missing(name, kind_.name);
  }
}

void LibraryInputs::open_input(InputLayout& layout, const ImportRequest& request) {
  std::optional<StoredArray> stored = stored_.find(layout.name);
  if (!stored && !layout.is_coordinate && (layout.optional || is_for_calibration_)) return;
  if (!stored && layout.is_coordinate) throw stored_.missing_coordinate(layout.name);
  if (!stored) throw stored_.missing(layout.name, kind_.name);
  if (layout.is_coordinate && stored->shape.size() == 1) stored = as_one_case(*stored);
  if (is_one_number(*stored)) {
    const auto number = stored->read_slice(0, 0).item<double>();
    constants_[layout.name] = at::full(layout.shape, number, at::kDouble);
    return;
  }
  if (!layout.field_shape.empty() && axes_per_case(*stored) > 0) layout.shape = layout.field_shape;
  const ArrangedArray array(*stored, stated_axes(layout.name, request),
                            input_axes(axes(), layout.shape.size()), layout.shape);
  if (array.shape().front() == 1) {
    constants_[layout.name] = array.read(0).to(at::kDouble);
    return;
  }
  if (grid_.cases == 1) grid_.cases = array.shape().front();
  if (array.shape().front() != grid_.cases) {
    throw stored->error(
        std::format("has {} cases, but the other inputs have {}", array.shape()[0], grid_.cases),
        "store one entry for each case, or one for all");
  }
  arrays_.emplace(layout.name, array);
}

void LibraryInputs::choose_cases(const ImportRequest& request) {
  CaseRange range = request.cases.value_or(pdebench() ? pdebench()->held_out() : CaseRange());
  if (is_for_calibration_ && !request.cases) {
    range = {.count = std::min(grid_.cases, usual_examples)};
  }
  if (range.count == 0) range.count = grid_.cases - range.first;
  if (range.count < 1 || range.end() > grid_.cases) {
    throw InputError({.file = path(),
                      .place = "--cases",
                      .cause = std::format("the file has only {} cases", grid_.cases),
                      .remedy = std::format("choose a range within 0:{}", grid_.cases)});
  }
  if (pdebench() && !request.cases && !is_for_calibration_) {
    notes_.push_back(
        std::format("samples {}:{} of {} are the held-out ones; --cases chooses others",
                    range.first, range.end(), grid_.cases));
  }
  const int64_t batch = default_batch_size(c10::multiply_integers(grid()));
  cases_ = {.range = range,
            .batch_size = request.batch_size > 0 ? request.batch_size : batch,
            .read = [this](int64_t index) { return read(index); }};
}

void LibraryInputs::note_unused_arrays(const ImportRequest& request) {
  const std::vector<std::string> known = names_of(grid_.layouts);
  const std::vector<std::string> unused = stored_.unused(known, kind_.name, request);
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
  return std::ranges::any_of(grid_.layouts, [&](const InputLayout& layout) {
    return layout.is_coordinate && layout.name == input;
  });
}

bool LibraryInputs::has_fields() const {
  const auto is_field = [](const auto& input) { return input.second.dim() > 0; };
  return std::ranges::any_of(read_stored(cases_.range.first), is_field);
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

Value LibraryInputs::checked_attributes(int64_t frames) const {
  const Settings attributes(attributes_);
  const std::unique_ptr<PhysicsFamily> family = grid_.family(attributes, frames, path());
  // A calibration chooses its own duration, and tries it on solutions.
  check_times(stored_.file(), family->coordinates(), frames,
              is_calibrated_ || is_for_calibration_ ? Duration::any : Duration::declared);
  for (const char* key : {"discrepancy", "refinement"}) {
    // An existing library's calibration still holds, but another file may mean something else.
    const bool is_meant =
        given_.find(key) || (!is_calibrated_ && stored_.file().attributes.find("physics"));
    if (is_meant && !is_for_calibration_) attributes.raw(key);
  }
  const Value resolved = attributes.resolved();
  Value checked = Value::Table{};
  for (const auto& [key, value] : resolved.as<Value::Table>()) {
    if (stated_.find(key)) checked[key] = value;
  }
  if (pdebench() && pdebench()->matches_our_scheme() && !is_for_calibration_ &&
      !checked.find("refinement"))
    checked["refinement"] = 1;
  for (const std::string& key : attributes.keys()) {
    if (!given_.find(key)) attributes.raw(key);  // A file may have other attributes.
  }
  attributes.refuse_unread();
  if (is_for_calibration_) return checked;

  // A calibration has chosen its own lengths, and has tried them on solutions.
  if (!pdebench() && stored_.has_coordinates() && !is_calibrated_) {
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
