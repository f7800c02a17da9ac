#include <array>

#include "analysis/ranking/experiments/method_groups.hpp"
#include "analysis/ranking/experiments/panel_regret.hpp"
#include "analysis/ranking/experiments/sections.hpp"
#include "rank/scores.hpp"

namespace residua {
namespace {

/// Each score's name, and its dataset.
constexpr std::array panel_scores = {
    std::pair("shared response", "scores"), std::pair("raw residual", "raw_residual"),
    std::pair("validation loss", "validation_loss"), std::pair("centrality", "centrality")};
constexpr std::size_t raw_score = 1;

/// Numbers the panels and deployment inputs. A physics' panels are one more of its strata.
class Clusters {
 public:
  std::size_t of(const Observation& batch, int64_t number) {
    const int64_t stratum =
        by_name_
            .try_emplace({text_at(batch, "physics"), text_at(batch, "stratum")}, by_name_.size())
            .first->second;
    const auto [entry, is_new] = by_number_.try_emplace({stratum, number}, strata_.size());
    if (is_new) strata_.push_back(stratum);
    return entry->second;
  }

  const std::vector<int64_t>& strata() const { return strata_; }

 private:
  std::map<std::array<std::string, 2>, int64_t> by_name_;
  std::map<std::array<int64_t, 2>, std::size_t> by_number_;
  std::vector<int64_t> strata_;
};

/// What has been read of one library.
struct Deployed {
  std::string physics{};
  PanelLibrary data{};
  /// Of its panels, and of its deployment inputs.
  CaseCounts panels{};
  CaseCounts inputs{};
  std::vector<Tensor> fine{};
  std::vector<Tensor> coarse{};
  /// By size, each panel's lead over twice its radius.
  std::map<int64_t, std::vector<double>> leads{};

  void add_panel(const Observation& batch, const Value::Array& sizes, Clusters& clusters) {
    panels.batches.add(batch.state);
    ++panels.planned;
    if (!is_readable(batch)) return;
    ++panels.measured;
    const Hdf5Reader file = open_role(batch, "ranking");
    panels.unscored += file.read("scores").isnan().all(1).sum().item<int64_t>();
    PanelLibrary::Panel panel{.cluster = clusters.of(batch, count_at(batch, "panel"))};
    for (const Value& size : sizes) {
      for (const auto& [name, dataset] : panel_scores) {
        panel.choices.push_back(
            choose_from_panel(file.read(dataset), count_at(batch, "strata"), size.as<int64_t>()));
      }
      const auto [radius, lead] =
          bound_of_panel(file.read("scores"), count_at(batch, "strata"), size.as<int64_t>());
      leads[size.as<int64_t>()].push_back(lead / (2 * radius));
    }
    data.panels.push_back(std::move(panel));
  }

  void add_inputs(const Observation& batch, Clusters& clusters) {
    inputs.batches.add(batch.state);
    inputs.planned += count_at(batch, "cases");
    if (!is_readable(batch)) return;
    const Hdf5Reader truth = open_role(batch, "truth");
    const Tensor losses = truth.read("fine");
    const Tensor coarser = truth.read("coarse");
    for (int64_t row = 0; row < losses.size(0); ++row) {
      if (best_scored(losses[row]) == no_winner) continue;
      ++inputs.measured;
      fine.push_back(losses[row]);
      coarse.push_back(coarser[row]);
      data.deployment.push_back({.cluster = clusters.of(batch, count_at(batch, "first_case") + row),
                                 .losses = read_back(losses[row])});
    }
  }

  /// Whether the two references agree on the model with the least mean loss.
  Entry best_model() const {
    if (fine.empty()) return "-";
    const Tensor means = at::stack(fine).mean(0);
    const CaseMetrics metrics = measure_case(means, means, at::stack(coarse).mean(0));
    return metrics.indeterminate_winner ? "indeterminate" : "determinate";
  }
};

using DeployedByName = std::map<std::string, Deployed>;

/// The libraries of each physics, and all together if there are several.
std::map<std::string, std::vector<const PanelLibrary*>> groups_of(const DeployedByName& libraries) {
  std::map<std::string, std::vector<const PanelLibrary*>> groups;
  for (const auto& [name, library] : libraries) groups[library.physics].push_back(&library.data);
  if (groups.size() == 1) return groups;
  for (const auto& [name, library] : libraries) groups["all"].push_back(&library.data);
  return groups;
}

std::vector<Table> choice_tables(const DeployedByName& libraries, const Clusters& clusters,
                                 const Value::Array& sizes) {
  Table regret{.name = "regret",
               .title = "Normalised regret of the one model chosen from B unlabelled inputs",
               .header = {"physics", "B"},
               .notes = {"Means over libraries and panels, from each model's mean loss on the "
                         "deployment inputs. Brackets are 95% intervals, from resampling panels, "
                         "and those inputs within each stratum; the gain is paired."},
               .label_columns = 2};
  for (const auto& [name, dataset] : panel_scores) regret.header.emplace_back(name);
  Table tolerant{.name = "within_tolerance",
                 .title = "Choices whose mean loss is within 1e-6 of the best model's",
                 .header = regret.header,
                 .label_columns = 2};
  regret.header.emplace_back("gain over raw");

  constexpr std::size_t scores = panel_scores.size();
  for (const auto& [group, members] : groups_of(libraries)) {
    const std::vector<PanelFigures> figures =
        judge_panels(members, clusters.strata(), sizes.size() * scores, scores);
    for (std::size_t b = 0; b < sizes.size(); ++b) {
      for (Table* table : {&regret, &tolerant}) {
        table->rows.push_back({group, sizes[b].as<int64_t>()});
      }
      const auto at_size = std::span(figures).subspan(b * scores, scores);
      for (const PanelFigures& each : at_size) {
        regret.rows.back().emplace_back(each.regret, Digits::general);
        tolerant.rows.back().emplace_back(each.within_tolerance, Digits::percent);
      }
      regret.rows.back().emplace_back(at_size[raw_score].excess, Digits::general);
    }
  }
  return {regret, tolerant};
}

Table bound_table(const DeployedByName& libraries) {
  std::map<std::pair<std::string, int64_t>, std::vector<Tensor>> groups;
  for (const auto& [name, library] : libraries) {
    for (const auto& [size, leads] : library.leads) {
      groups[{library.physics, size}].push_back(at::tensor(leads));
    }
  }
  Table table{.name = "bound",
              .title = "Hoeffding's bound on the choice from B inputs, at 95%",
              .header = {"physics", "B", "panels", "assured", "lead over twice the radius",
                         "inputs needed"},
              .notes = {"A choice is assured if its mean score leads by twice the radius. The last "
                        "columns are medians. The bound concerns scores and not losses, takes the "
                        "inputs as independent, and their range from the panel."},
              .label_columns = 2};
  for (const auto& [group, parts] : groups) {
    const Tensor leads = at::cat(parts);
    const double median = median_among(parts);
    table.rows.push_back(
        {group.first,
         group.second,
         leads.size(0),
         (leads > 1).sum().item<int64_t>(),
         {median, Digits::general},
         {static_cast<double>(group.second) / (median * median), Digits::scientific}});
  }
  return table;
}

Table panel_counts(const DeployedByName& libraries) {
  Table table{.name = "cases",
              .title = "Panels and deployment inputs behind these figures",
              .header = {"library", "panels", "missing panels", "unscored", "inputs",
                         "missing inputs", "best model"},
              .notes = {"Missing panels, and deployment inputs without losses, are in no figure. "
                        "A panel's choice leaves out its unscored inputs. Choosing nothing, or a "
                        "model with NaN on a deployment input, has regret 1."}};
  for (const auto& [name, each] : libraries) {
    table.rows.push_back({name, each.panels.planned, each.panels.missing(), each.panels.unscored,
                          each.inputs.planned, each.inputs.missing(), each.best_model()});
  }
  return table;
}

}  // namespace

Section panels_section(const StudyResults& study) {
  const auto& sizes = study.report.at("sizes").as<Value::Array>();
  Clusters clusters;
  DeployedByName libraries;
  for (const Observation& batch : study.observations) {
    Deployed& library = libraries[text_at(batch, "library")];
    library.physics = text_at(batch, "physics");
    if (batch.files.contains("truth")) {
      library.add_inputs(batch, clusters);
    } else {
      library.add_panel(batch, sizes, clusters);
    }
  }
  Section section{.tables = choice_tables(libraries, clusters, sizes)};
  section.tables.push_back(bound_table(libraries));
  section.tables.push_back(panel_counts(libraries));
  return section;
}

}  // namespace residua
