#pragma once

#include <cstdint>
#include <functional>

namespace residua {

/// Calls `work` for 0, ..., count - 1 on this process's threads, and rethrows a failure.
///
/// Meanwhile LibTorch and MKL have one thread inside each call. Their long sums and transforms
/// round by the number of threads that they are set to use, even within `at::parallel_for`.
void side_by_side(std::int64_t count, const std::function<void(std::int64_t)>& work);

}  // namespace residua
