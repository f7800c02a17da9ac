#include <format>

#include "analysis/ranking/experiments/method_groups.hpp"
#include "analysis/ranking/experiments/sections.hpp"

namespace residua {

Section composition_section(const StudyResults& study) {
  const auto outliers = study.report.at("outliers").as<int64_t>();
  MethodGroups all("libraries", {"medoid", "mean of all", "mean of clustered"});
  MethodGroups clustered = all;
  for (const Observation& batch : study.observations) {
    const std::string group = text_at(batch, "physics") + ", " + text_at(batch, "network");
    all.count(group, batch);
    clustered.count(group, batch);
    if (!is_readable(batch)) continue;
    const Hdf5Reader scores = open_role(batch, "ranking");
    const Hdf5Reader truth = open_role(batch, "truth");
    const auto add_to = [&](MethodGroups& groups, std::optional<int64_t> end) {
      const auto read = [&](const Hdf5Reader& file, const char* name) {
        return file.read(name).slice(1, 0, end);
      };
      groups.add(
          group, batch,
          {read(scores, "medoid"), read(scores, "mean_of_all"), read(scores, "mean_of_clustered")},
          read(truth, "fine"), read(truth, "coarse"));
    };
    add_to(all, std::nullopt);
    add_to(clustered, -outliers);
  }

  const std::vector metrics = {&CaseMetrics::strict_pairs, &CaseMetrics::exact_top1};
  const Table with_outliers{
      .name = "all_models",
      .title =
          std::format("Anchors for a library with {} outliers, judged on all its models", outliers),
      .notes = {"Only the mean of clustered is told which models are the outliers. Same winner "
                "counts agreement with the medoid."}};
  const Table without_outliers{
      .name = "clustered",
      .title = "The same scores, judged on the clustered models alone",
      .notes = {"An outlier moves the mean, and so the order of pairs that it is no part of."}};
  return {.tables = {all.fill(with_outliers, "anchor", metrics),
                     clustered.fill(without_outliers, "anchor", metrics), all.cases()}};
}

}  // namespace residua
