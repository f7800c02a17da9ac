#pragma once

#include "core/tensor.hpp"

namespace residua {

/// How well a number that should be large for events picks them out. NaN without an event, and the
/// first also if there is nothing else.
struct Detection {
  /// AUROC: the chance that an event has the larger number, where a tie counts half.
  double roc_area;
  /// AUPRC: the mean, over the events, of the precision at their number.
  double average_precision;
};

/// Shapes: [n], float64 without NaN; [n], bool.
Detection detection_of(const Tensor& numbers, const Tensor& is_event);

}  // namespace residua
