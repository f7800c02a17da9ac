#include "jobs/training/history.hpp"

#include <cmath>
#include <utility>

namespace residua {

History::History(const State& series, std::vector<double> seconds) : seconds_(std::move(seconds)) {
  for (const auto& [name, entries] : series.entries()) series_[name] = entries.unbind();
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

State History::series() const {
  State stacked;
  for (auto [name, entries] : series_) {
    while (entries.size() < seconds_.size()) entries.push_back(at::full_like(entries.back(), NAN));
    stacked.put(name, at::stack(entries));
  }
  return stacked;
}

}  // namespace residua
