#include "io/digest.hpp"

#include <openssl/evp.h>

#include <array>
#include <format>
#include <fstream>

namespace residua {

namespace {

/// OpenSSL's, which uses the processor's own instructions.
class Sha256 {
 public:
  Sha256() { require(EVP_DigestInit_ex(context_.get(), EVP_sha256(), nullptr)); }

  void update(const char* bytes, std::size_t count) {
    require(EVP_DigestUpdate(context_.get(), bytes, count));
  }

  /// Of all bytes so far. More may follow.
  std::string hex() const {
    const Sha256 copy;
    std::array<unsigned char, 32> bytes{};
    require(EVP_MD_CTX_copy_ex(copy.context_.get(), context_.get()));
    require(EVP_DigestFinal_ex(copy.context_.get(), bytes.data(), nullptr));
    std::string text;
    for (const unsigned char byte : bytes) text += std::format("{:02x}", byte);
    return text;
  }

 private:
  static void require(int status) {
    if (status != 1) throw std::runtime_error("OpenSSL cannot compute SHA-256");
  }

  std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> context_{EVP_MD_CTX_new(),
                                                                   EVP_MD_CTX_free};
};

}  // namespace

struct Digest::Hasher {
  Sha256 sum;
};

Digest::Digest() : hasher_(std::make_unique<Hasher>()) {}

Digest::~Digest() = default;

Digest& Digest::add(std::string_view text) {
  const std::string length = std::to_string(text.size()) + ":";
  hasher_->sum.update(length.data(), length.size());
  hasher_->sum.update(text.data(), text.size());
  return *this;
}

Digest& Digest::add(const Tensor& tensor) {
  const Tensor host = tensor.cpu().contiguous();
  add(c10::toString(host.scalar_type())).add(describe(host.sizes()));
  return add(std::string_view(static_cast<const char*>(host.const_data_ptr()), host.nbytes()));
}

std::string Digest::hex() const { return hasher_->sum.hex(); }

std::string checksum(const Path& path) {
  require_readable(path);
  std::ifstream file(path, std::ios::binary);
  Sha256 hasher;
  std::vector<char> block(1U << 17U);
  do {
    file.read(block.data(), std::ssize(block));
    hasher.update(block.data(), file.gcount());
  } while (file);
  if (file.bad()) throw std::runtime_error("cannot read " + path.string());
  return hasher.hex();
}

}  // namespace residua
