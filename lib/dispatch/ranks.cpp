#include "dispatch/ranks.hpp"

#include <algorithm>
#include <chrono>
#include <limits>
#include <thread>

#include "core/progress.hpp"

namespace residua {
namespace {

constexpr double forever = std::numeric_limits<double>::infinity();

/// Polls until `poll` sets its flag, and returns whether it did in time. The pauses grow, so that a
/// prompt answer is seen promptly and a long wait costs next to nothing.
template <class Poll>
bool sleep_until(Poll poll, double seconds = forever) {
  const Stopwatch clock;
  int is_over = 0;
  // The first call may only fetch a message that the second then finds.
  poll(&is_over);
  while (!is_over) {
    poll(&is_over);
    const double waited = clock.seconds();
    if (is_over || waited >= seconds) break;
    std::this_thread::sleep_for(std::chrono::duration<double>(std::clamp(waited / 8, 1e-5, 0.05)));
  }
  return is_over != 0;
}

void complete(MPI_Request& request) {
  sleep_until([&](int* is_over) { MPI_Test(&request, is_over, MPI_STATUS_IGNORE); });
}

}  // namespace

Ranks::Ranks(MPI_Comm comm) {
  MPI_Comm_dup(comm, &comm_);
  MPI_Comm_set_errhandler(comm_, MPI_ERRORS_ARE_FATAL);
  MPI_Comm_rank(comm_, &rank_);
  MPI_Comm_size(comm_, &size_);
}

Ranks::~Ranks() { MPI_Comm_free(&comm_); }

void Ranks::send(int receiver, int tag, std::string_view bytes) const {
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Isend(bytes.data(), static_cast<int>(bytes.size()), MPI_BYTE, receiver, tag, comm_, &request);
  complete(request);
}

Ranks::Message Ranks::receive_from(int sender, int tag) const {
  return *wait_for(sender, tag, forever);
}

std::optional<Ranks::Message> Ranks::receive_within(int tag, double seconds) const {
  return wait_for(MPI_ANY_SOURCE, tag, seconds);
}

std::optional<Ranks::Message> Ranks::wait_for(int sender, int tag, double seconds) const {
  MPI_Message handle = MPI_MESSAGE_NULL;
  MPI_Status status{};
  const auto probe = [&](int* found) { MPI_Improbe(sender, tag, comm_, found, &handle, &status); };
  if (!sleep_until(probe, seconds)) return std::nullopt;
  int count = 0;
  MPI_Get_count(&status, MPI_BYTE, &count);
  Message message{.sender = status.MPI_SOURCE, .bytes = std::string(count, '\0')};
  MPI_Mrecv(message.bytes.data(), count, MPI_BYTE, &handle, MPI_STATUS_IGNORE);
  return message;
}

std::int64_t Ranks::least(std::int64_t number) const {
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Iallreduce(MPI_IN_PLACE, &number, 1, MPI_INT64_T, MPI_MIN, comm_, &request);
  complete(request);
  return number;
}

bool Ranks::all_arrive_within(double seconds) const {
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Ibarrier(comm_, &request);
  return sleep_until([&](int* is_over) { MPI_Test(&request, is_over, MPI_STATUS_IGNORE); },
                     seconds);
}

std::string Ranks::broadcast(std::string bytes) const {
  bytes.resize(-least(rank_ == 0 ? -std::ssize(bytes) : 0));
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Ibcast(bytes.data(), static_cast<int>(bytes.size()), MPI_BYTE, 0, comm_, &request);
  complete(request);
  return bytes;
}

}  // namespace residua
