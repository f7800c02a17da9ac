#pragma once

#include "jobs/ranking/benchmark.hpp"
#include "jobs/ranking/library_source.hpp"

namespace residua {

/// A library of neural operators that the study trains, on inputs that it draws. All seeds share
/// their examples, inputs and references.
std::unique_ptr<LibrarySource> operator_source(SharedBenchmark benchmark, int64_t seed);

}  // namespace residua
