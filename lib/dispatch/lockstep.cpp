#include "dispatch/lockstep.hpp"

#include <c10/util/Exception.h>

#include <cmath>
#include <format>
#include <iostream>

#include "core/error.hpp"
#include "core/stop.hpp"

namespace residua {
namespace {

/// Apart from those of `dispatch`.
constexpr int failure_tag = 11;
constexpr int item_tag = 12;

/// A failure travels as its kind, followed by a Fault's four texts or by one message.
void send_failure(const Ranks& ranks, const std::exception_ptr& failure) {
  std::vector<std::string> texts;
  try {
    std::rethrow_exception(failure);
  } catch (const InputError& error) {
    const Fault& fault = error.fault();
    texts = {"input", fault.file, fault.place, fault.cause, fault.remedy};
  } catch (const c10::Error& error) {
    texts = {"other", error.what_without_backtrace()};
  } catch (const std::exception& error) {
    texts = {"other", error.what()};
  }
  for (const std::string& text : texts) ranks.send(0, failure_tag, text);
}

[[noreturn]] void throw_failure_of(const Ranks& ranks, int sender) {
  const auto next = [&] { return ranks.receive_from(sender, failure_tag).bytes; };
  if (next() != "input") throw std::runtime_error(next());
  throw InputError({.file = next(), .place = next(), .cause = next(), .remedy = next()});
}

std::exception_ptr failure_of(const std::function<void()>& step) {
  try {
    step();
    return nullptr;
  } catch (const std::exception&) {
    return std::current_exception();
  }
}

bool is_stop(const std::exception_ptr& failure) {
  try {
    std::rethrow_exception(failure);
  } catch (const Stopped&) {
    return true;
  } catch (const std::exception&) {
    return false;
  }
}

void settle(const Ranks& ranks, const std::exception_ptr& failure) {
  const int stopped = ranks.size();
  const int finished = stopped + 1;
  const int own = !failure ? finished : is_stop(failure) ? stopped : ranks.rank();
  const auto first = static_cast<int>(ranks.least(own));
  if (first == finished) return;
  if (first == stopped) throw Stopped();
  if (ranks.rank() > 0) {
    if (ranks.rank() == first) send_failure(ranks, failure);
    throw FailureOnRankZero();
  }
  if (first == 0) std::rethrow_exception(failure);
  throw_failure_of(ranks, first);
}

}  // namespace

void together(const Ranks& ranks, const std::function<void()>& step) {
  settle(ranks, failure_of(step));
}

void together_or_abort(const Ranks& ranks, const std::function<void()>& step) {
  constexpr double patience = 20;
  const std::exception_ptr failure = failure_of(step);
  // Rank zero may still be writing the checkpoint of a stop.
  if (!ranks.all_arrive_within(failure && !is_stop(failure) ? patience : INFINITY)) {
    try {
      std::rethrow_exception(failure);
    } catch (const std::exception& error) {
      std::cerr << std::format("error: rank {}: {}\n", ranks.rank(), error.what());
    }
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
  settle(ranks, failure);
}

void gather_in_order(const Ranks& ranks, const std::vector<std::string>& items,
                     const std::function<void(std::string_view)>& take) {
  std::exception_ptr failure;
  if (ranks.rank() > 0) {
    ranks.send(0, item_tag, std::to_string(items.size()));
    for (const std::string& item : items) ranks.send(0, item_tag, item);
  } else {
    // After a failure the rest is still received, so that no sender is left waiting.
    const auto offer = [&](const std::string& item) {
      if (!failure) failure = failure_of([&] { take(item); });
    };
    for (const std::string& item : items) offer(item);
    for (int sender = 1; sender < ranks.size(); ++sender) {
      const auto next = [&] { return ranks.receive_from(sender, item_tag).bytes; };
      for (std::size_t left = std::stoull(next()); left > 0; --left) offer(next());
    }
  }
  settle(ranks, failure);
}

}  // namespace residua
