#include "io/result_hash.hpp"

#include <algorithm>
#include <iterator>
#include <map>

#include "core/settings.hpp"
#include "io/digest.hpp"
#include "io/result_file.hpp"

namespace residua {
namespace {

/// Hashes a file's datasets as a ResultWriter would, in the order that it is told.
class Rehasher {
 public:
  Rehasher(const Hdf5Reader& reader, const HighFive::File& file)
      : reader_(reader), file_(file), names_(dataset_names(file)) {}

  /// Each name is that of a dataset or of a group, and may be absent.
  void add(const std::vector<std::string>& names) {
    for (const std::string& name : datasets_in(names)) {
      digest_.add(name);
      const HighFive::DataSet dataset = file_.getDataSet(name);
      if (const HighFive::DataType type = dataset.getDataType(); type.isVariableStr()) {
        for (const auto& text : variable_texts(dataset, type, dataset.getElementCount())) {
          digest_.add(text);
        }
      } else {
        digest_.add(reader_.read(name, type_of(name)));
      }
    }
  }

  /// The first row of each dataset, then the second of each, and so on.
  void add_by_rows(const std::vector<std::string>& datasets) {
    for (int64_t row = 0; !datasets.empty() && row < reader_.shape(datasets[0]).at(0); ++row) {
      for (const std::string& name : datasets) {
        digest_.add(name).add(reader_.read_rows(name, row, 1, type_of(name)));
      }
    }
  }

  /// The datasets at or under each name in turn.
  std::vector<std::string> datasets_in(const std::vector<std::string>& names) const {
    std::vector<std::string> found;
    for (const std::string& name : names) {
      std::ranges::copy_if(names_, std::back_inserter(found), [&](const std::string& dataset) {
        return dataset == name || dataset.starts_with(name + "/");
      });
    }
    return found;
  }

  std::string hex() const { return digest_.hex(); }

 private:
  at::ScalarType type_of(const std::string& name) const {
    return stored_type(file_.getDataSet(name));
  }

  const Hdf5Reader& reader_;
  const HighFive::File& file_;
  std::vector<std::string> names_;
  Digest digest_;
};

void rehash_solution(const Settings& settings, Rehasher& hasher) {
  const bool is_listed = !hasher.datasets_in({"axis_names"}).empty();
  if (is_listed) hasher.add({"axis_names", "points"});
  for (const char* axis : {"t", "x", "y", "z"}) {
    if (settings.table("domain").has(axis)) hasher.add({axis});
  }
  for (const std::string& field : settings.texts("fields", {})) {
    hasher.add({is_listed ? "fields/" + field : field});
  }
  for (const std::string& score : settings.table("score").keys()) hasher.add({"scores/" + score});
}

void rehash_ranking(Rehasher& hasher) {
  hasher.add({"candidate_names"});
  std::vector<std::string> by_case =
      hasher.datasets_in({"baselines", "certificate", "correction", "medoid", "objectives", "proxy",
                          "refined", "scores", "set_aside", "subspace", "truth", "winner"});
  std::erase(by_case, "truth/coarse_loss");
  hasher.add_by_rows(by_case);
  hasher.add({"failure", "remark", "panel/cases", "panel/winner", "panel/runner_up",
              "panel/mean_scores", "panel/intervals", "panel/lead", "panel/lead_interval",
              "truth/coarse_loss"});
}

void rehash_operator_run(const Hdf5Reader& reader, Rehasher& hasher) {
  hasher.add({"loss"});
  std::vector<std::string> epochs = reader.members("");
  std::erase_if(epochs, [](const std::string& name) { return !name.starts_with("epoch_"); });
  std::ranges::stable_sort(epochs, {}, &std::string::size);
  for (const std::string& epoch : epochs)
    hasher.add({epoch + "/weights", epoch + "/validation_loss"});
}

/// The kinds whose datasets were each written whole, in this order.
const std::map<std::string, std::vector<std::string>> written_in_order = {
    {"operator-examples", {"training", "validation"}},
    {"unet-run", {"weights", "best_epoch", "loss", "validation_losses", "validation_loss"}},
    {"ranking-reference", {"coarse", "fine", "states"}},
    {"proxy-errors",
     {"trajectory/anchor", "trajectory/proxy", "trajectory/best", "anchor", "proxy"}},
    {"pointwise", {"points_won", "slices_won"}}};

}  // namespace

bool matches_result_hash(const Hdf5Reader& reader, const HighFive::File& file) {
  const Settings attributes(reader.attributes());
  const std::string kind = attributes.text("kind", "");
  Rehasher hasher(reader, file);
  if (kind == "training" || kind == "checkpoint" || kind == "task-checkpoint") {
    hasher.add({"steps", "rel_l2", "rel_l2_averaged", "family_names", "score_names", "residuals",
                "parameters", "gates", "polish", "history", "state"});
  } else if (kind == "reference" || kind == "prediction") {
    rehash_solution(Settings(stored_settings(reader)), hasher);
  } else if (kind == "ranking") {
    rehash_ranking(hasher);
  } else if (kind == "operator-run") {
    rehash_operator_run(reader, hasher);
  } else if (kind == "true-losses") {
    hasher.add({"candidate_names"});
    hasher.add_by_rows({"coarse", "fine"});
  } else if (written_in_order.contains(kind)) {
    hasher.add(written_in_order.at(kind));
  } else {
    return true;
  }
  const std::string stored = attributes.text("result_hash", "");
  const bool matches = hasher.hex() == stored;
  if (matches || kind != "ranking-reference") return matches;
  // Those taken from a PDEBench file were written a case at a time.
  Rehasher by_rows(reader, file);
  by_rows.add_by_rows(by_rows.datasets_in(written_in_order.at(kind)));
  return by_rows.hex() == stored;
}

}  // namespace residua
