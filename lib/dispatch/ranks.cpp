#include "dispatch/ranks.hpp"

#include <algorithm>
#include <chrono>
#include <thread>

namespace residua {
namespace {

using namespace std::chrono_literals;

/// Polls until `poll` sets its flag. The pauses grow, so that a prompt answer is seen promptly and
/// a long wait costs next to nothing.
template <class Poll>
void sleep_until(Poll poll) {
  std::chrono::microseconds pause = 10us;
  int is_over = 0;
  // The first call may only fetch a message that the second then finds.
  poll(&is_over);
  while (!is_over) {
    poll(&is_over);
    if (is_over) break;
    std::this_thread::sleep_for(pause);
    pause = std::min<std::chrono::microseconds>(pause + pause / 2, 5ms);
  }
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
  MPI_Message handle = MPI_MESSAGE_NULL;
  MPI_Status status{};
  sleep_until([&](int* found) { MPI_Improbe(sender, tag, comm_, found, &handle, &status); });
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

}  // namespace residua
