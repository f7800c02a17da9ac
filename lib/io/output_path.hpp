#pragma once
// The one rule for every output: residua replaces only what it wrote there itself, as the same kind
// of output, and what nobody has changed since. Anything else takes --force.

#include <string>
#include <vector>

#include "io/files.hpp"

namespace residua {

/// Where a user has asked for an output.
struct Output {
  Path path{};
  /// One word: a result's kind, "figure" or "report".
  std::string kind{};
  bool is_forced = false;
  /// What the command reads, which not even --force replaces.
  std::vector<Path> inputs{};
  /// The flag that named the path.
  std::string flag = "--out";
};

/// Throws InputError unless the path is writable, and is none of the inputs.
void require_usable(const Output& out);

/// The same, and throws unless what is there may be replaced. Call it before long work. Returns
/// whether the path holds an output of this kind, as residua wrote it.
bool require_replaceable(const Output& out);

/// An output that is no HDF5 result, such as a table or a picture. Write it to `temporary()`, and
/// `commit()`. Besides what the rule allows, it replaces a file that has the very same bytes.
class PlainOutput {
 public:
  /// Throws as `require_usable` does.
  explicit PlainOutput(Output out);

  const Path& temporary() const { return file_.temporary(); }
  /// Throws InputError if what has been written so far shows that `commit` will.
  void refuse_early() const;
  /// Throws InputError unless what is there may be replaced.
  void commit();

 private:
  Output out_;
  AtomicFile file_;
};

/// The same for a folder of such files: write them into `drafts()`, and `commit()`.
class FolderOutput {
 public:
  explicit FolderOutput(Output out);

  const Path& drafts() const { return drafts_.temporary(); }
  /// Throws InputError if a file that has been drafted so far may not take its place.
  void refuse_early() const;
  /// Replaces every file, or throws InputError and replaces none. The files of this kind that the
  /// folder had and the drafts lack are removed, unless they have been changed.
  void commit();

 private:
  Output out_;
  AtomicFile drafts_;
};

}  // namespace residua
