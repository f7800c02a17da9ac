#include "jobs/training/history.hpp"

#include <cmath>

namespace residua {

History::History(const Hdf5Reader& result)
    : seconds_(read_back(result.read("timing/history_seconds"))) {
  if (seconds_.empty()) return;
  const State stored = result.read_state("history");
  for (const auto& [name, entries] : stored.entries()) series_[name] = entries.unbind();
}

void History::add(const std::string& name, const Tensor& entry) {
  std::vector<Tensor>& entries = series_[name];
  while (entries.size() < seconds_.size()) entries.push_back(at::full_like(entry, NAN));
  entries.push_back(entry.clone());
}

double History::seconds_at(int64_t step) const {
  double seconds = 0;
  for (std::size_t i = 0; i < seconds_.size(); ++i) {
    if (series_.at("step")[i].item<int64_t>() <= step) seconds = seconds_[i];
  }
  return seconds;
}

int64_t History::milestone_at(int64_t step) const {
  int64_t last = 0;
  for (std::size_t i = 0; i < seconds_.size(); ++i) {
    if (const auto at = series_.at("step")[i].item<int64_t>(); at <= step) last = at;
  }
  return last;
}

void History::write(ResultWriter& result) const {
  for (auto [name, entries] : series_) {
    while (entries.size() < seconds_.size()) entries.push_back(at::full_like(entries.back(), NAN));
    result.write("history/" + name, at::stack(entries));
  }
  result.write("timing/history_seconds", at::tensor(seconds_));
}

}  // namespace residua
