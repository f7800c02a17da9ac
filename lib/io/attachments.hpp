#pragma once
// What the files that are part of a problem hold, such as its tables and its mesh.
//
// Settings name such contents by their digest, under the key `contents`. A process keeps all that
// it has seen, a result stores those that its settings name, and `stored_settings` brings them
// back. So resolved settings can be read again, anywhere, without the files.

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "core/settings.hpp"
#include "core/state.hpp"
#include "io/hdf5_reader.hpp"

namespace residua {

/// Tensors in float64 or int64.
using Attachment = std::shared_ptr<const State>;

/// The group of a result that holds them, each under its digest. No field can have this name.
inline const std::string attachment_group = "attached-files";

/// Keeps arrays for the life of the process, and returns their digest.
std::string attach(State contents);

/// What `entry` names by `contents`, if the process has that. Otherwise what `read` makes of the
/// file under `key`, which is "file" or "mesh"; `reading` says all else that `read` depends on.
/// Records `contents`, and the file's `sha256`. Throws InputError if there is no such file, or if
/// the entry gives another checksum.
Attachment attached(const Settings& entry, const std::string& key, const std::string& reading,
                    const std::function<State(const Path&)>& read);

/// The same for a file's bytes.
std::string attached_bytes(const Settings& entry, const std::string& key);

/// Those that resolved settings name, also within the text of a library's problem, by digest.
std::map<std::string, Attachment> attachments_of(const Value& settings);

/// Keeps those that a file holds.
void load_attachments(const Hdf5Reader& file);

/// Without the paths of attached files, which have no bearing on a result.
Value without_attached_paths(Value settings);

}  // namespace residua
