#pragma once

#include "jobs/import/unet_library.hpp"
#include "jobs/ranking/rollouts/samples.hpp"

namespace residua {

/// How a study trains its U-Nets: the keys of `operator` and `train`.
struct UnetTraining {
  /// Throws InputError.
  UnetTraining(const Settings& study, const SampleLayout& layout);

  UnetSizes sizes;
  UnetRecipe recipe;
  /// Those keys, resolved.
  Value settings;
  /// An FNO that is trained like them, if the study has an `[fno]`, and that table resolved.
  std::shared_ptr<const OperatorNetwork> fno{};
  Value fno_settings{};

  /// As PDEBench's files end: "Unet-1-step", "Unet-AR", "Unet-PF-20".
  std::string name_of(const RolloutStrategy& strategy) const;
};

/// A candidate of a library: the result of a task, or else a user's checkpoint.
struct PlannedUnet {
  std::string name{};
  std::optional<TaskIndex> run{};
  Path checkpoint{};
  /// As in NamedUnet.
  std::shared_ptr<const OperatorNetwork> substitute{};
};

/// Throws InputError.
NamedUnet read_unet_checkpoint(const PlannedUnet& unet);

/// Trains one network. Its result holds the best epoch's `weights`, `best_epoch`, each epoch's
/// `loss` and `validation_losses`, and the `validation_loss` by which strategies can be compared:
/// the mean squared error of whole rollouts.
PlannedUnet plan_unet_run(const UnetTraining& training, const RolloutStrategy& strategy,
                          int64_t seed, const SampleSource& samples, Plan& plan);

/// The same for `training.fno`, through its own rollouts, as in PDEBench.
PlannedUnet plan_fno_run(const UnetTraining& training, int64_t seed, const SampleSource& samples,
                         Plan& plan);

/// The networks' rollouts on the evaluation samples. `name` is for people.
TaskIndex plan_rollouts(const std::string& name, const std::vector<PlannedUnet>& unets,
                        const UnetSizes& sizes, const SampleSource& samples, Plan& plan);

/// Some evaluation samples' own frames, as `LibrarySource::plan_reference` describes them.
TaskIndex plan_frames(CaseRange range, bool with_states, const SampleSource& samples, Plan& plan);

}  // namespace residua
