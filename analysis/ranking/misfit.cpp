#include "analysis/ranking/misfit.hpp"

namespace residua {
namespace {

constexpr double misfit_ratio = 5;
constexpr double worrying_share = 0.5;

}  // namespace

int64_t count_misfits(const std::function<Tensor(const std::string&)>& dataset) {
  const Tensor dwarfs = dataset("correction/size") > misfit_ratio * dataset("correction/spread");
  const Tensor is_judged = (dataset("subspace/rank") != 0) & (dataset("correction/outlier") < 0);
  return (dwarfs & is_judged).sum().item<int64_t>();
}

int64_t count_misfits(const Hdf5Reader& ranking) {
  if (!ranking.has_dataset("correction/size")) return 0;
  return count_misfits([&](const std::string& name) { return ranking.read(name); });
}

std::string misfit_warning(int64_t misfits, int64_t ranked) {
  if (misfits == 0 || misfits < worrying_share * ranked) return "";
  return std::format(
      "in {} of {} cases the correction is over {} times the spread among the models, so the whole "
      "library misses the declared equation. Either the models share one large error, or the "
      "viscosity, another coefficient, the duration or a length is wrong; `residua check LIBRARY "
      "--truth FILE` tells which, from a few known solutions",
      misfits, ranked, misfit_ratio);
}

}  // namespace residua
