#include "io/digest.hpp"

#include <boost/hash2/sha2.hpp>

#include <fstream>

namespace residua {

struct Digest::Hasher : boost::hash2::sha2_256 {};

Digest::Digest() : hasher_(std::make_unique<Hasher>()) {}

Digest::~Digest() = default;

Digest& Digest::add(std::string_view text) {
  const std::string length = std::to_string(text.size()) + ":";
  hasher_->update(length.data(), length.size());
  hasher_->update(text.data(), text.size());
  return *this;
}

Digest& Digest::add(const Tensor& tensor) {
  const Tensor host = tensor.cpu().contiguous();
  add(c10::toString(host.scalar_type())).add(describe(host.sizes()));
  return add(std::string_view(static_cast<const char*>(host.const_data_ptr()), host.nbytes()));
}

std::string Digest::hex() const { return to_string(Hasher(*hasher_).result()); }

std::string checksum(const Path& path) {
  require_readable(path);
  std::ifstream file(path, std::ios::binary);
  boost::hash2::sha2_256 hasher;
  std::vector<char> block(1U << 20U);
  do {
    file.read(block.data(), std::ssize(block));
    hasher.update(block.data(), file.gcount());
  } while (file);
  if (file.bad()) throw std::runtime_error("cannot read " + path.string());
  return to_string(hasher.result());
}

}  // namespace residua
