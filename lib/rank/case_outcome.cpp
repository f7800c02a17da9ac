#include "rank/case_outcome.hpp"

#include <cstring>
#include <format>
#include <stdexcept>

#include "rank/scores.hpp"

namespace residua {

void Recorder::number(const std::string& name, double value) {
  outcome_.rows.at(name).fill_(value);
}

void Recorder::field(const std::string& name, const Tensor& task) {
  outcome_.rows.at(name).copy_(task);
}

void Recorder::model(const std::string& name, int64_t index) {
  if (index != no_winner) field(name, usable_[index]);
}

void Recorder::per_model(const std::string& name, const Tensor& values) {
  outcome_.rows.at(name).index_put_({usable_}, values);
}

void Recorder::per_pair(const std::string& name, const Tensor& values) {
  if (usable_.size(0) == outcome_.rows.at(name).size(0)) return field(name, values);
  outcome_.rows.at(name).index_put_({usable_.unsqueeze(1), usable_}, values);
}

void Recorder::ranking(const std::string& prefix, const Tensor& scores) {
  per_model(prefix + "scores", scores);
  model(prefix + "winner", winner_of(scores));
}

void Recorder::remark(const std::string& text) {
  if (!text.empty()) outcome_.remark += (outcome_.remark.empty() ? "" : "; ") + text;
}

void Recorder::note_missing(const std::string& extra, const SolveFailure& failure) {
  remark(std::format("no {}, since {} stopped: {}", extra, failure.stop().solver,
                     failure.stop().reason));
}

std::vector<int64_t> with_cases(int64_t cases, const Tensor& row) {
  std::vector<int64_t> shape = row.sizes().vec();
  shape.insert(shape.begin(), cases);
  return shape;
}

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
