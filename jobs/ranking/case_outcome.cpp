#include "jobs/ranking/case_outcome.hpp"

#include <cstring>
#include <stdexcept>

namespace residua {

std::string pack_outcome(const CaseOutcome& outcome) {
  std::string bytes;
  for (const auto& [name, row] : outcome.rows) {
    const Tensor dense = row.contiguous();
    bytes.append(static_cast<const char*>(dense.const_data_ptr()), dense.nbytes());
  }
  return bytes + outcome.failure + '\0' + outcome.remark;
}

CaseOutcome unpack_outcome(std::string_view bytes, const CaseOutcome& like) {
  CaseOutcome outcome;
  for (const auto& [name, blank] : like.rows) {
    const Tensor row = outcome.rows[name] = at::empty(blank.sizes(), blank.options());
    if (bytes.size() < row.nbytes()) throw std::invalid_argument("an outcome lacks " + name);
    std::memcpy(row.data_ptr(), bytes.data(), row.nbytes());
    bytes.remove_prefix(row.nbytes());
  }
  const std::size_t end = bytes.find('\0');
  outcome.failure = bytes.substr(0, end);
  outcome.remark = bytes.substr(end + 1);
  return outcome;
}

}  // namespace residua
