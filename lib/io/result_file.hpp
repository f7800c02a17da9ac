#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/state.hpp"
#include "core/tensor.hpp"
#include "core/value.hpp"
#include "io/digest.hpp"
#include "io/files.hpp"
#include "io/hdf5_reader.hpp"

namespace residua {

inline constexpr int result_format_version = 1;

/// The release and commit that this program was built from.
const char* code_version();

/// What a result was computed from.
struct Provenance {
  std::string kind{};               ///< "training", "reference", "ranking", ...
  Value settings = Value::Table{};  ///< Resolved, seeds included.
  std::vector<Path> inputs{};       ///< Files read, whose checksums are stored.
  at::Device device = at::kCPU;
};

/// Writes one HDF5 result, which appears whole on `commit()` or not at all.
///
/// Its root attributes are `format_version`, `kind`, `settings` and `input_checksums` (both JSON),
/// `code_version`, `host`, `device`, `threads`, `result_hash` and `checksums`. The hash covers the
/// datasets in the order written, except those under `timing/`. The checksums, one for each
/// dataset and attribute, are what a reader checks.
class ResultWriter {
 public:
  ResultWriter(const Path& path, const Provenance& provenance);
  ~ResultWriter();

  /// Tensors are float32, float64 or int64, on any device. Groups are made as needed.
  void write(const std::string& name, const Tensor& tensor);
  void write(const std::string& name, double number);
  void write(const std::string& name, int64_t count);
  void write(const std::string& name, const std::vector<std::string>& texts);
  void write(const std::string& group, const State& state);

  /// For a dataset too large to hold: reserve it, then write consecutive entries of its first axis.
  void reserve(const std::string& name, at::IntArrayRef shape, at::ScalarType type);
  void write_rows(const std::string& name, int64_t first, const Tensor& rows);
  /// Or write any box of it, which starts at `offsets`.
  void write_block(const std::string& name, at::IntArrayRef offsets, const Tensor& block);

  /// A root attribute: a number or a text as such, anything else as JSON.
  void set_attribute(const std::string& name, const Value& value);
  /// A number attached to a dataset that has been written. Like any attribute, it is not hashed.
  void set_attribute(const std::string& dataset, const std::string& name, double number);

  void commit();

 private:
  struct Handle;
  AtomicFile target_;
  std::unique_ptr<Handle> handle_;
  Digest digest_;
};

/// Opens a result. Throws InputError if it is another kind of file, is damaged, or is from a newer
/// release. An empty `kind` accepts any.
Hdf5Reader open_result(const Path& path, const std::string& kind);

/// Whether a result of any kind, also one that users may edit, still holds what was written.
bool is_intact(const Path& result);

/// A part of a result that has been altered or added since it was written, if any.
std::optional<std::string> edited_part(const Path& result);

/// The resolved settings that a result was computed from.
Value stored_settings(const Hdf5Reader& result);

}  // namespace residua
