#include "analysis/statistics/detection.hpp"

namespace residua {

Detection detection_of(const Tensor& numbers, const Tensor& is_event) {
  const Tensor events = std::get<0>(numbers.masked_select(is_event).sort());
  const Tensor others = std::get<0>(numbers.masked_select(~is_event).sort());
  const auto below_each_event = [&](const Tensor& sorted, bool counts_ties) {
    return at::searchsorted(sorted, events, /*out_int32=*/false, counts_ties).to(at::kDouble);
  };
  const Tensor beaten = (below_each_event(others, false) + below_each_event(others, true)) / 2;
  const Tensor hits = events.size(0) - below_each_event(events, false);
  const Tensor false_alarms = others.size(0) - below_each_event(others, false);
  return {.roc_area = (beaten.mean() / others.size(0)).item<double>(),
          .average_precision = (hits / (hits + false_alarms)).mean().item<double>()};
}

}  // namespace residua
