#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "jobs/study/study.hpp"

namespace residua {

/// A setting, such as "train.lr", or "problem", with the values that it takes.
struct GridAxis {
  std::string name;
  Value::Array values;
};

/// A training study taken apart and checked. A run's settings are, each laid over the last: its
/// problem's, `common`, its cell's, and `flags`.
struct Grid {
  /// The first is "problem". A flag that sets an axis leaves it that one value.
  std::vector<GridAxis> axes{};
  std::vector<std::int64_t> seeds{};
  Value common{};
  Value flags{};
  /// `rows` and `columns`, which together hold every axis that varies, and `baseline`.
  Value report{};

  /// The product of the axes, the last varying fastest: tables from axis to value.
  std::vector<Value::Table> cells() const;
};

/// Throws InputError.
Grid read_grid(const StudyFile& study);

}  // namespace residua
