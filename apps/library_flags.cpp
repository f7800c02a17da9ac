#include "apps/library_flags.hpp"

#include <algorithm>
#include <charconv>

#include "apps/common_flags.hpp"
#include "io/bytes.hpp"
#include "jobs/import/gathered_runs.hpp"
#include "jobs/import/named_physics.hpp"
#include "jobs/import/problem_text.hpp"
#include "jobs/shipped.hpp"

namespace residua {
namespace {

InputError flag_error(const std::string& flag, const std::string& text, std::string cause,
                      std::string remedy) {
  return InputError({.place = std::format("--{} {}", flag, printable(text)),
                     .cause = std::move(cause),
                     .remedy = std::move(remedy)});
}

std::optional<int64_t> whole_number(std::string_view text) {
  int64_t number = 0;
  const auto [stop, failure] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (failure != std::errc() || stop != text.data() + text.size() || number < 0) return {};
  return number;
}

/// `burgers` names a physics and a problem, of which training results can only mean the second.
void choose_physics(const CommandLine& line, ImportRequest& request) {
  const std::optional<std::string> physics = named_physics(line.operand());
  if (!physics || holds_runs(request.models)) {
    request.physics = "equation";
    request.problem_file = find_problem(line.operand());
    request.settings = with_problem(request.problem_file, chosen_scale(line), request.settings);
    return;
  }
  request.physics = *physics;
  if (line.has("scale")) {
    throw flag_error("scale", line.text("scale"),
                     "applies to a problem file, and not to " + *physics, "leave it out");
  }
  if (!line.has("inputs")) {
    throw InputError(
        {.cause = "--inputs FILE is missing", .remedy = "see `residua library --help`"});
  }
}

ModelRequest parse_model(const std::string& text) {
  const std::size_t equals = text.find('=');
  if (equals == 0 || equals == std::string::npos || equals + 1 == text.size()) {
    throw flag_error("model", text, "this is not NAME=FILE",
                     "write, for example, --model fno=predictions.npy");
  }
  ModelRequest model{.name = text.substr(0, equals)};
  const auto is_unfit = [](unsigned char c) { return c == '/' || c < ' '; };
  if (model.name == "." || std::ranges::any_of(model.name, is_unfit)) {
    throw flag_error("model", text, "a name cannot be `.`, or hold `/` or a control character",
                     "put another name first, as in --model fno=FILE");
  }
  const ArrayAddress address = locate_array(text.substr(equals + 1));
  model.file = address.file;
  model.array = address.array;
  return model;
}

std::vector<ModelRequest> parse_models(const CommandLine& line) {
  std::vector<ModelRequest> models;
  for (const std::string& text : line.texts("model")) {
    ModelRequest model = parse_model(text);
    if (std::ranges::count(models, model.name, &ModelRequest::name) > 0) {
      throw flag_error("model", text, "the name `" + model.name + "` is given twice",
                       "give each model a name of its own");
    }
    models.push_back(std::move(model));
  }
  return models;
}

/// The values of a flag written [NAME=]VALUE, by name. That without a name goes to the models that
/// have no other.
std::map<std::string, std::string> by_subject(const CommandLine& line, const std::string& flag,
                                              const std::vector<std::string>& models) {
  std::map<std::string, std::string> values;
  for (const std::string& text : line.texts(flag)) {
    const std::size_t equals = text.find('=');
    const std::string subject = equals == std::string::npos ? "" : text.substr(0, equals);
    const bool is_input = flag == "axes" && subject.starts_with("inputs.");
    if (!subject.empty() && !is_input && std::ranges::count(models, subject) == 0) {
      throw flag_error(flag, text, "no model is named `" + subject + "`", suggest(subject, models));
    }
    if (!values.emplace(subject, text.substr(equals + 1)).second) {
      throw flag_error(flag, text, "this is given twice", "keep one");
    }
  }
  if (const auto common = values.extract("")) {
    for (const std::string& model : models) values.emplace(model, common.mapped());
  }
  return values;
}

std::optional<int64_t> parse_initial_frame(const std::string& text) {
  const std::optional<int64_t> frame = whole_number(text);
  if (frame || text == "none") return frame;
  throw flag_error("initial-frame", text, "this is no frame",
                   "give the index, from 0, of the frame that stands for `initial`, or `none`");
}

CaseRange parse_cases(const std::string& text) {
  if (text == "all") return {};
  if (const std::size_t colon = text.find(':'); colon != std::string::npos) {
    const std::optional<int64_t> first = colon == 0 ? 0 : whole_number(text.substr(0, colon));
    const std::optional<int64_t> end = whole_number(text.substr(colon + 1));
    if (first && colon + 1 == text.size()) return {.first = *first};
    if (first && end > first) return {.first = *first, .count = *end - *first};
  }
  throw flag_error("cases", text, "this is no range of cases",
                   "write FIRST:END, as 0:100 for the first hundred, or `all`");
}

/// NAME alone stands for a file's only array.
std::map<std::string, std::string> parse_input_arrays(const CommandLine& line) {
  std::map<std::string, std::string> arrays;
  for (const std::string& text : line.texts("input")) {
    const std::size_t equals = std::min(text.find('='), text.size());
    std::string array = text.substr(std::min(equals + 1, text.size()));
    if (array.starts_with('/')) array.erase(0, 1);
    if (equals == 0) {
      throw flag_error("input", text, "this is not NAME=ARRAY",
                       "write, for example, --input diffusion=x");
    }
    if (!arrays.emplace(text.substr(0, equals), array).second) {
      throw flag_error("input", text, "this input is given twice", "keep one");
    }
    if (!line.has("inputs")) throw flag_error("input", text, "has no file", "add --inputs FILE");
  }
  return arrays;
}

ImportRequest request_for(const CommandLine& line, std::vector<ModelRequest> models) {
  ImportRequest request{.inputs = line.text("inputs"),
                        .input_arrays = parse_input_arrays(line),
                        .models = std::move(models),
                        .settings = line.overrides(),
                        .calibration_file = line.text("calibration"),
                        .keeps_final_frame_only = line.has("final-frame"),
                        .out = line.text("out"),
                        .truth_out = line.text("truth-out"),
                        .is_forced = line.has("force")};
  choose_physics(line, request);
  if (line.has("batch")) request.batch_size = line.integer("batch", 1, {.min = 1, .max = 1e6});
  if (line.has("cases")) request.cases = parse_cases(line.text("cases"));

  const std::vector<std::string> names = names_of(request.models);
  const auto model = [&](const std::string& name) {
    return std::ranges::find(request.models, name, &ModelRequest::name);
  };
  for (const auto& [subject, text] : by_subject(line, "axes", names)) {
    const bool is_input = model(subject) == request.models.end();
    (is_input ? request.input_axes[subject] : model(subject)->axes) = parse_axes(text);
  }
  for (const auto& [name, text] : by_subject(line, "initial-frame", names)) {
    model(name)->initial_frame = parse_initial_frame(text);
  }
  return request;
}

}  // namespace

ImportRequest import_request(const CommandLine& line) {
  return request_for(line, parse_models(line));
}

ImportRequest examples_request(const CommandLine& line) {
  const ArrayAddress address = locate_array(line.text("truth"));
  return request_for(line, {{.name = "truth", .file = address.file, .array = address.array}});
}

}  // namespace residua
