#include "jobs/training/history.hpp"

namespace residua {

History::History(const Hdf5Reader& result)
    : seconds_(read_back(result.read("timing/history_seconds"))) {
  const State stored = result.read_state("history");
  for (const auto& [name, entries] : stored.entries()) series_[name] = entries.unbind();
}

void History::add(const std::string& name, const Tensor& entry) {
  series_[name].push_back(entry.clone());
}

double History::seconds_at(int64_t step) const {
  double seconds = 0;
  for (std::size_t i = 0; i < seconds_.size(); ++i) {
    if (series_.at("step")[i].item<int64_t>() <= step) seconds = seconds_[i];
  }
  return seconds;
}

void History::write(ResultWriter& result) const {
  for (const auto& [name, entries] : series_) result.write("history/" + name, at::stack(entries));
  result.write("timing/history_seconds", at::tensor(seconds_));
}

}  // namespace residua
