#include "solvers/tangent/periodic/model.hpp"

#include <algorithm>
#include <cmath>

#include "equation/free_constants.hpp"
#include "solvers/discretization/data_scales.hpp"
#include "solvers/discretization/fourier/evolution.hpp"
#include "solvers/discretization/transfer.hpp"
#include "solvers/tangent/equation/discrete_case.hpp"

namespace residua {
namespace {

std::vector<std::string> numbers_among(const CaseInputs& inputs, const Problem& problem) {
  std::vector<std::string> names;
  for (const auto& [name, values] : inputs) {
    if (values.dim() == 0 && problem.parameters.contains(name)) names.push_back(name);
  }
  return names;
}

std::vector<int64_t> at_least_one_axis(const BoxGrid& grid) {
  return grid.lines.empty() ? std::vector<int64_t>{1} : grid.shape();
}

Tensor stacked_input(const std::vector<CaseInputs>& cases, const std::string& name) {
  std::vector<Tensor> rows;
  rows.reserve(cases.size());
  for (const CaseInputs& inputs : cases) rows.push_back(inputs.at(name));
  return at::stack(rows);
}

Tensor stacked_numbers(const std::vector<CaseInputs>& cases,
                       const std::vector<std::string>& names) {
  const Tensor numbers = at::empty({std::ssize(cases), std::ssize(names)}, at::kDouble);
  auto* next = numbers.data_ptr<double>();
  for (const CaseInputs& inputs : cases) {
    for (const std::string& name : names) *next++ = inputs.at(name).item<double>();
  }
  return numbers;
}

}  // namespace

PeriodicModel::PeriodicModel(const CaseProblem& posed, const Problem& written,
                             const CaseInputs& example, PeriodicLayout layout)
    : form_(std::make_shared<PeriodicForm>(posed.problem, std::ssize(posed.columns),
                                           numbers_among(example, posed.problem))),
      layout_(std::move(layout)),
      models_(grid_over(space_axes(posed.problem), layout_.model_points)),
      task_(models_.with_shape(layout_.task_points)),
      columns_(posed.columns),
      is_affine_(residua::is_affine(posed.problem)) {
  const Problem& problem = posed.problem;
  // A case's parameters may move the ends of the domain.
  layout_.time.start = problem.axes.front().min;
  layout_.time.duration = problem.axes.front().max - problem.axes.front().min;

  // Numbers of no special value, so that no case decides for the others.
  const auto numbers = std::ssize(form_->numbers());
  require_determined(*form_, (at::arange(numbers, at::kDouble) + 2).sqrt().view({1, numbers}) / 3);
  const std::vector<std::string> free = fields_with_free_constants(problem);
  for (const Derivative& derivative : layout_.stored) {
    if (form_->unknown_of(derivative) < 0) throw NotCovered("a stored field is not an unknown");
    if (std::ranges::count(free, problem.fields[derivative.field]) > 0) {
      free_.push_back(std::ssize(stored_));
    }
    stored_.push_back(form_->unknown_of(derivative));
  }
  for (int c = 0; c < form_->components(); ++c) starts_.push_back(start_of(c, problem, example));
  find_scales(written);
}

PeriodicModel::Start PeriodicModel::start_of(int component, const Problem& problem,
                                             const CaseInputs& example) const {
  const auto place = std::ranges::find(stored_, component);
  if (place != stored_.end() && example.contains("initial")) {
    if (!layout_.has_field_axis) return {.input = "initial"};
    return {.input = "initial", .field = place - stored_.begin()};
  }
  const Derivative& unknown = form_->unknowns()[component];
  if (const std::string name = initial_name(problem, unknown); example.contains(name)) {
    return {.input = name};
  }
  return {.formula = form_->compile({initial_value(problem, unknown)}, {unknown})};
}

void PeriodicModel::find_scales(Problem written) {
  constexpr std::array<int64_t, max_grid_axes> usual_points = {1, 1024, 128, 32};
  constexpr int64_t most_points = 1 << 22;
  formula_points_ = model_points();
  least_points_.assign(formula_points_.size(), 1);
  const auto names_axes = [&](const Formulas& formulas) {
    return !formulas.coordinates.empty() && formulas.coordinates.front() < form_->axes();
  };
  const bool starts_do = std::ranges::any_of(
      starts_, [&](const Start& start) { return start.formula && names_axes(*start.formula); });
  const bool stages_do =
      std::ranges::any_of(form_->stages(), names_axes, &PeriodicForm::Stage::outputs);
  if (!starts_do && !stages_do && std::ranges::none_of(form_->steady(), names_axes)) return;

  if (!starts_do) {
    std::erase_if(written.families, [](const Family& each) { return each.role == Role::initial; });
  }
  const DataScales scales(written);
  const auto cells_along = [&](int axis) {
    double cells = 1;
    for (const NarrowStretch& stretch : scales.all_along(axis)) {
      cells = std::max(cells, (written.axes[axis].max - written.axes[axis].min) / stretch.length);
    }
    if (!(cells < most_points)) throw NotCovered("the data are too narrow for an even grid");
    return static_cast<int64_t>(cells);
  };
  if (form_->stages_name(0)) least_steps_ = std::max<int64_t>(8, cells_along(0) / 2);
  if (least_steps_ > 1 << 15) throw NotCovered("the data are too brief for equal steps");
  for (int a = 1; a < form_->axes(); ++a) {
    if (form_->stages_name(a)) least_points_[a - 1] = cells_along(a);
    const int64_t least = std::max(usual_points[form_->axes() - 1], 4 * cells_along(a));
    // A multiple of the models' points, so that theirs are among them.
    int64_t& points = formula_points_[a - 1];
    for (points *= 2; points < least;) points *= 2;
  }
  if (c10::multiply_integers(formula_points_) > std::max(most_points, 8 * models_.size())) {
    throw NotCovered("the data are too narrow for an even grid");
  }
}

std::vector<int64_t> PeriodicModel::model_points() const { return at_least_one_axis(models_); }

std::vector<int64_t> PeriodicModel::task_points() const { return at_least_one_axis(task_); }

PeriodicData PeriodicModel::data(const std::vector<CaseInputs>& cases) const {
  const std::vector<int64_t> points = model_points();
  const Band band = whole_band(points);
  const auto series_through = [&](const Tensor& values) {
    return series_of(models_.lines.empty() ? values.unsqueeze(-1) : values, band);
  };
  PeriodicData data{.numbers = stacked_numbers(cases, form_->numbers())};
  for (const auto& [name, orders] : columns_) {
    data.columns.push_back(series_through(stacked_input(cases, name)) *
                           derivative_symbol(band, form_->box(), orders));
  }

  const auto evaluate = [&](const Formulas& formula) {
    // What names a column is known no better than that.
    const bool has_column = std::ranges::any_of(formula.coordinates, [&](int coordinate) {
      return coordinate >= form_->axes() && coordinate < form_->axes() + form_->columns();
    });
    return series_of(formula, *form_, time().start, data.numbers, data.columns,
                     has_column ? points : formula_points_);
  };
  for (const Formulas& formula : form_->steady()) data.steady.push_back(evaluate(formula));
  for (const auto& [formula, input, field] : starts_) {
    if (formula) {
      data.initial.push_back(evaluate(*formula));
    } else {
      const Tensor values = stacked_input(cases, input);
      data.initial.push_back(series_through(field ? values.select(-1, *field) : values));
    }
  }
  for (int j = 0; j < form_->columns(); ++j) {
    if (!form_->stages_name(form_->axes() + j)) data.columns[j] = Tensor();
  }
  return data;
}

std::vector<int64_t> PeriodicModel::frame_shape(const BoxGrid& grid) const {
  return layout_.has_field_axis ? grid.shape(std::ssize(stored_)) : grid.shape();
}

Tensor PeriodicModel::weights() const {
  Tensor frame = task_.weights(std::ssize(stored_)).contiguous().view(frame_shape(task_));
  if (!time().judges_all_frames) return frame;
  return at::stack(std::vector(time().frames, frame / time().frames));
}

Tensor PeriodicModel::centred(const Tensor& frames) const {
  if (free_.empty()) return frames;
  const Tensor copy = frames.clone(at::MemoryFormat::Contiguous);
  const Tensor by_point = copy.flatten(-1 - std::ssize(task_.lines), -2);
  for (const int64_t field : free_) {
    const Tensor values = by_point.select(-1, field);
    values.sub_(values.contiguous().mean(-1, /*keepdim=*/true));
  }
  return copy;
}

Tensor PeriodicModel::tasks(const Tensor& predictions) const {
  const bool has_frames = time().judges_all_frames;
  const Tensor judged = has_frames ? predictions : predictions.select(2, -1);
  return centred(transfer(judged.to(at::kDouble), models_, task_, has_frames ? 3 : 2));
}

}  // namespace residua
