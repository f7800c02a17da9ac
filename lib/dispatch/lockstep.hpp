#pragma once
// For work that all ranks do in step, and whose results rank zero alone writes.

#include <exception>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "dispatch/ranks.hpp"

namespace residua {

/// Tells a rank other than zero that the work has failed, and that rank zero says why.
class FailureOnRankZero : public std::exception {
 public:
  const char* what() const noexcept override { return "rank zero reports a failure"; }
};

/// Does `step` on every rank. If it throws anywhere, rank zero throws the failure of the lowest
/// such rank, as an InputError if it was one, and the others throw FailureOnRankZero. If the only
/// thing thrown is Stopped, every rank throws that. Collective.
void together(const Ranks& ranks, const std::function<void()>& step);

/// The same for a step that holds collective calls of its own. Ranks that fail must all do so at
/// the same point. One that fails alone would leave the others waiting, so it reports its failure
/// and ends the program.
void together_or_abort(const Ranks& ranks, const std::function<void()>& step);

/// Hands `take`, on rank zero, every rank's items: its own first, then those of rank one, and so
/// on, holding one foreign item at a time. It fails as `together` does. Collective.
void gather_in_order(const Ranks& ranks, const std::vector<std::string>& items,
                     const std::function<void(std::string_view)>& take);

}  // namespace residua
