#include "jobs/ranking/rollouts/rollout_source.hpp"

#include <algorithm>
#include <format>

#include "io/toml.hpp"
#include "jobs/ranking/rollouts/generated_samples.hpp"
#include "jobs/ranking/rollouts/released_samples.hpp"
#include "jobs/ranking/rollouts/unet_tasks.hpp"

namespace residua {
namespace {

Path path_at(const Settings& pdebench, const std::string& key, const std::string& text) {
  const Path path = path_in(Value(text).written_at(pdebench.raw(key)->origin()));
  require_readable(path);
  return path;
}

PdebenchOptions read_file_options(const Settings& pdebench) {
  const std::string boundary = pdebench.choice("boundary", "auto", {"auto", "periodic", "outflow"});
  return {.cell_stride = pdebench.integer("cell_stride", 0, {.min = 0, .max = 1e6}),
          .frame_stride = pdebench.integer("frame_stride", 0, {.min = 0, .max = 1e6}),
          .boundary = boundary == "auto" ? "" : boundary};
}

void require_usable(const SampleLayout& layout, const std::string& physics,
                    const Settings& pdebench) {
  if (const std::string found = describe(layout.attributes.at("physics")); found != physics) {
    throw pdebench.error("data", std::format("this file's physics is {}, not {}", found, physics),
                         "give a diffusion-reaction file to rank-two-field, and a flow file to "
                         "rank-flow-1d or rank-flow-2d");
  }
  if (std::ranges::any_of(layout.cells, [](int64_t n) { return n % unet_grid_multiple != 0; })) {
    throw pdebench.error(
        "data", std::format("the U-Net cannot halve {} cells four times", describe(layout.cells)),
        std::format("set `pdebench.cell_stride` so that a multiple of {} remain along each axis",
                    unet_grid_multiple));
  }
}

/// The keys of both kinds of data are read, so that one study file serves either.
std::unique_ptr<SampleSource> read_samples(const Settings& study) {
  const std::string physics = study.choice("physics", "two_field", {"two_field", "compressible"});
  const Settings table = study.table(physics);
  Simulation simulation =
      physics == "two_field" ? read_two_field_simulation(table) : read_flow_simulation(table);
  const SampleCounts counts(study.table("inputs"));
  const Settings pdebench = study.table("pdebench");
  const PdebenchOptions options = read_file_options(pdebench);
  const std::string name = pdebench.text("data", "");
  if (pdebench.has("data")) {
    auto samples = released_samples(path_at(pdebench, "data", name), options, counts);
    require_usable(samples->layout(), physics, pdebench);
    return samples;
  }
  for (const char* key : {"boundary", "cell_stride", "frame_stride"}) {
    if (!pdebench.has(key)) continue;
    throw pdebench.error(key, "it describes a file, and none is named",
                         "set `pdebench.data` too, or leave it out");
  }
  return generated_samples(std::move(simulation),
                           Value::Table{{"physics", physics}, {physics, table.resolved()}}, counts);
}

/// "Unet-AR" for a released "2D_diff-react_NA_NA_Unet-AR.pt", and otherwise the file's stem.
std::string model_name(const Path& path) {
  const std::string stem = path.stem().string();
  const std::size_t suffix = stem.rfind("_Unet-");
  return suffix == std::string::npos ? stem : stem.substr(suffix + 1);
}

std::vector<PlannedUnet> read_checkpoints(const Settings& pdebench, const UnetSizes& needed) {
  std::vector<PlannedUnet> unets;
  for (const std::string& text : pdebench.texts("models", {})) {
    const Path path = path_at(pdebench, "models", text);
    unets.push_back({.name = model_name(path), .checkpoint = path});
    load_unet(read_unet_checkpoint(unets.back()), needed, at::kCPU);
  }
  if (pdebench.has("models") && unets.size() < 2) {
    throw pdebench.error("models", "a ranking needs at least two models",
                         "list more, or leave the key out to train them");
  }
  std::ranges::stable_sort(unets, {}, &PlannedUnet::name);
  if (const auto twin = std::ranges::adjacent_find(unets, {}, &PlannedUnet::name);
      twin != unets.end()) {
    throw pdebench.error("models", std::format("two of them would be named {}", twin->name),
                         "list each once, and rename one of two files that end alike");
  }
  return unets;
}

/// What the libraries of all seeds share.
struct RolloutStudy {
  explicit RolloutStudy(const Settings& study)
      : samples(read_samples(study)),
        training(study, samples->layout()),
        checkpoints(read_checkpoints(study.table("pdebench"), training.sizes)) {
    if (checkpoints.empty() && std::ranges::max(samples->layout().cells) < 2 * unet_grid_multiple) {
      throw study.table("pdebench")
          .error("data",
                 "its grid is too small to train on: one cell reaches the U-Net's bottleneck",
                 std::format("keep at least {} cells along an axis", 2 * unet_grid_multiple));
    }
  }

  std::unique_ptr<SampleSource> samples;
  UnetTraining training;
  std::vector<PlannedUnet> checkpoints;
};

class RolloutSource final : public LibrarySource {
 public:
  RolloutSource(std::shared_ptr<const RolloutStudy> study, int64_t seed)
      : study_(std::move(study)), seed_(seed) {}

  Value attributes() const override { return samples().layout().attributes; }
  std::string network() const override { return "unet"; }

  std::string summary() const override {
    return std::format("{}; {}", samples().summary(), networks_summary());
  }

  PlannedLibrary plan_library(Plan& plan) const override {
    std::string name = describe(attributes().at("physics")) + ", unet";
    std::vector<PlannedUnet> unets = study_->checkpoints;
    if (unets.empty()) {
      name += std::format(", seed {}", seed_);
      for (const RolloutStrategy& strategy : rollout_strategies) {
        unets.push_back(plan_unet_run(study_->training, strategy, seed_, samples(), plan));
      }
      if (study_->training.fno)
        unets.push_back(plan_fno_run(study_->training, seed_, samples(), plan));
    }
    const SampleLayout& layout = samples().layout();
    return {.name = name,
            .task = plan_rollouts(name, unets, study_->training.sizes, samples(), plan),
            .strata = {{.range = {.count = samples().count(SampleSplit::evaluation)},
                        .stratum = "held_out"}},
            .models = std::ssize(unets),
            .solve_seconds = direct_solve_seconds(layout.attributes, layout.parameters,
                                                  layout.cells, layout.steps())};
  }

  PlannedLibrary plan_panel(int64_t /*panel*/, int64_t /*per_stratum*/,
                            Plan& /*plan*/) const override {
    throw InputError({.place = "`physics`",
                      .cause = std::format("panels are drawn from shifted inputs, and {} has none",
                                           describe(attributes().at("physics"))),
                      .remedy = "choose burgers, reaction_diffusion or sine_gordon"});
  }

  TaskIndex plan_reference(CaseRange range, bool with_states, Plan& plan) const override {
    return plan_frames(range, with_states, samples(), plan);
  }

 private:
  const SampleSource& samples() const { return *study_->samples; }

  std::string networks_summary() const {
    if (!study_->checkpoints.empty()) {
      std::vector<std::string> files;
      files.reserve(study_->checkpoints.size());
      for (const PlannedUnet& unet : study_->checkpoints)
        files.push_back(unet.checkpoint.filename());
      return std::format("networks from the checkpoints {}, in one library whatever the seeds",
                         join(files));
    }
    return std::format(
        "networks trained by residua, not PDEBench's: {} U-Nets of width {}{}, each the best of {} "
        "epochs on {} further samples, validated on {}",
        rollout_strategies.size(), study_->training.sizes.width,
        study_->training.fno ? " and an FNO" : "", study_->training.recipe.epochs,
        samples().count(SampleSplit::training), samples().count(SampleSplit::validation));
  }

  std::shared_ptr<const RolloutStudy> study_;
  int64_t seed_;
};

}  // namespace

LibrarySources read_rollout_sources(const Settings& study, const std::vector<int64_t>& seeds) {
  const auto shared = std::make_shared<const RolloutStudy>(study);
  LibrarySources sources;
  for (const int64_t seed : seeds) {
    sources.push_back(std::make_shared<RolloutSource>(shared, seed));
    if (!shared->checkpoints.empty()) break;
  }
  return sources;
}

}  // namespace residua
