#include "jobs/import/library_review.hpp"

#include <optional>
#include <span>

#include "jobs/ranking/grid_change.hpp"

namespace residua {
namespace {

/// Shapes: [N, frame], [N, frame] or [frame] -> [N].
Tensor distances(const Tensor& frames, const Tensor& others) {
  return (frames - others).unsqueeze(-1).flatten(1).norm(2, 1);
}

}  // namespace

LibraryReview review_library(const Library& library, int64_t most_cases) {
  const std::vector<std::string>& names = library.candidate_names();
  const int64_t cases = std::min(library.all_cases().count, most_cases);
  const int64_t frames = library.has_time() ? library.prediction_shape().front() : 0;
  LibraryReview review;
  Tensor elsewhere = at::zeros({std::ssize(names)}, at::kLong);
  Tensor twice = at::zeros_like(elsewhere);
  std::optional<GridChange> change;
  // Reading small cases one by one takes longer than ranking them.
  const int64_t case_values =
      std::ssize(names) * c10::multiply_integers(library.prediction_shape());
  const int64_t at_once = std::clamp<int64_t>((1 << 20) / case_values, 1, 256);
  std::optional<LibraryBatch> batch;
  for (int64_t index = 0; index < cases; ++index) {
    if (index % at_once == 0) {
      batch = library.read({.first = index, .count = std::min(at_once, cases - index)});
    }
    const LibraryCase read = (*batch)[index % at_once];
    for (const std::string& dataset : read.non_finite) review.non_finite[dataset].push_back(index);
    if (frames < 2 || !read.inputs.contains("initial")) continue;
    const auto frame = [&](int64_t k) { return read.predictions.select(1, k); };
    const Tensor first_step = distances(frame(1), frame(0));
    Tensor initial = read.inputs.at("initial");
    if (const at::IntArrayRef grid = read.predictions.sizes().slice(2); initial.sizes() != grid) {
      if (!change) change.emplace(library.settings(), initial.sizes(), grid);
      initial = (*change)(initial);
    }
    elsewhere += distances(frame(0), initial) > 0.5 * first_step;
    if (frames > 2) twice += first_step < 0.01 * distances(frame(2), frame(1));
  }
  for (int64_t i = 0; i < std::ssize(names); ++i) {
    if (2 * elsewhere[i].item<int64_t>() > cases) review.start_elsewhere.push_back(names[i]);
    if (2 * twice[i].item<int64_t>() > cases) review.start_twice.push_back(names[i]);
  }
  return review;
}

std::vector<std::string> warnings_of(const LibraryReview& review) {
  std::vector<std::string> warnings;
  warnings.reserve(review.non_finite.size() + 2);
  for (const auto& [dataset, cases] : review.non_finite) {
    warnings.push_back(
        std::format("{} holds NaN or infinity in {}, {}", dataset, describe_cases(cases),
                    dataset.starts_with("/inputs/") ? "which cannot be ranked"
                                                    : "and will be set aside there"));
  }
  if (!review.start_elsewhere.empty()) {
    warnings.push_back(std::format(
        "in most cases frame 0 of {} is further from `initial` than half its step to frame 1. If "
        "it is a later frame, add --initial-frame none. Otherwise check the units, and the order "
        "of axes and cases",
        join(review.start_elsewhere)));
  }
  if (!review.start_twice.empty()) {
    warnings.push_back(
        std::format("in most cases frames 0 and 1 of {} are nearly equal. If both stand for "
                    "`initial`, correct --initial-frame",
                    join(review.start_twice)));
  }
  return warnings;
}

std::string describe_cases(const std::vector<int64_t>& cases) {
  constexpr int64_t most_listed = 12;
  std::vector<std::string> listed;
  for (const int64_t index : std::span(cases).first(std::min(std::ssize(cases), most_listed))) {
    listed.push_back(std::to_string(index));
  }
  const std::size_t left_out = cases.size() - listed.size();
  return (cases.size() == 1 ? "case " : "cases ") + join(listed) +
         (left_out > 0 ? std::format(" and {} more", left_out) : "");
}

}  // namespace residua
