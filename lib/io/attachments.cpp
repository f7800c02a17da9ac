#include "io/attachments.hpp"

#include <cstring>
#include <mutex>
#include <utility>

#include "io/bytes.hpp"
#include "io/digest.hpp"
#include "io/toml.hpp"

namespace residua {
namespace {

/// Entries are named after what they hold, and so never change.
struct AttachmentStore {
  std::mutex lock;
  std::map<std::string, Attachment> by_digest;
  std::map<std::string, std::string> digests_by_reading;
};

AttachmentStore& attachment_store() {
  static AttachmentStore store;
  return store;
}

Attachment kept_under(const std::string& digest) {
  AttachmentStore& store = attachment_store();
  const std::scoped_lock held(store.lock);
  const auto found = store.by_digest.find(digest);
  return found == store.by_digest.end() ? nullptr : found->second;
}

/// Parses a file once for each way of reading it, however many tasks name it.
std::string digest_of_reading(const std::string& reading, const std::function<State()>& read) {
  AttachmentStore& store = attachment_store();
  std::unique_lock held(store.lock);
  if (!store.digests_by_reading.contains(reading)) {
    held.unlock();
    std::string digest = attach(read());
    held.lock();
    store.digests_by_reading[reading] = std::move(digest);
  }
  return store.digests_by_reading.at(reading);
}

/// The digest that a table of settings names, or nothing.
std::string contents_named(const Value& table) {
  const Value* named = table.find("contents");
  if (!named || !named->is<std::string>()) return "";
  const auto& text = named->as<std::string>();
  const bool is_digest =
      text.size() == 64 && text.find_first_not_of("0123456789abcdef") == std::string::npos;
  return is_digest ? text : "";
}

}  // namespace

std::string attach(State contents) {
  Digest digest;
  for (const auto& [name, tensor] : contents.entries()) digest.add(name).add(tensor);
  std::string name = digest.hex();
  AttachmentStore& store = attachment_store();
  const std::scoped_lock held(store.lock);
  store.by_digest.try_emplace(name, std::make_shared<const State>(std::move(contents)));
  return name;
}

Attachment attached(const Settings& entry, const std::string& key, const std::string& reading,
                    const std::function<State(const Path&)>& read) {
  const Value* written = entry.raw(key);
  entry.raw("sha256");
  if (Attachment kept = kept_under(entry.text("contents", ""))) return kept;
  if (entry.text(key, "").empty()) {
    throw entry.error(key, "names no file", "write " + key + " = \"the file's path\"");
  }
  const Path path = path_in(*written);
  if (std::error_code absent; !exists(path, absent)) {
    throw entry.error(key, "there is no file " + path.string(),
                      "check the path, which is relative to the file that holds it");
  }
  require_readable(path);
  const std::string found = checksum(path);
  if (entry.text("sha256", found) != found) {
    throw entry.error("sha256", path.string() + " has the checksum " + found,
                      "restore the file, or remove this key");
  }
  const std::string digest = digest_of_reading(found + reading, [&] { return read(path); });
  entry.record("contents", digest);
  return kept_under(digest);
}

std::string attached_bytes(const Settings& entry, const std::string& key) {
  const Attachment kept = attached(entry, key, "bytes", [](const Path& path) {
    const SharedBytes bytes = map_file(path);
    const Tensor words = at::zeros({std::ssize(bytes.view) / 8 + 1}, at::kLong);
    bytes.view.copy(static_cast<char*>(words.data_ptr()), bytes.view.size());
    State packed;
    packed.put("bytes", words);
    packed.put("size", std::ssize(bytes.view));
    return packed;
  });
  const Tensor& words = kept->at("bytes");
  return {static_cast<const char*>(words.const_data_ptr()),
          std::min<std::size_t>(kept->count("size"), words.nbytes())};
}

std::map<std::string, Attachment> attachments_of(const Value& settings) {
  std::map<std::string, Attachment> found;
  if (settings.is<std::string>()) {
    constexpr std::string_view mark = R"("contents" = ")";
    const auto& text = settings.as<std::string>();
    for (auto at = text.find(mark); at != std::string::npos; at = text.find(mark, at + 1)) {
      const std::string digest = text.substr(at + mark.size(), 64);
      if (Attachment kept = kept_under(digest)) found[digest] = kept;
    }
  }
  if (!settings.is<Value::Table>()) return found;
  const std::string digest = contents_named(settings);
  if (Attachment kept = digest.empty() ? nullptr : kept_under(digest)) found[digest] = kept;
  for (const auto& entry : settings.as<Value::Table>()) found.merge(attachments_of(entry.second));
  return found;
}

void load_attachments(const Hdf5Reader& file) {
  if (!file.has_group(attachment_group)) return;
  const std::string folder = attachment_group + "/";
  for (const std::string& digest : file.members(attachment_group)) {
    if (!kept_under(digest)) attach(file.read_state(folder + digest));
  }
}

Value without_attached_paths(Value settings) {
  if (!settings.is<Value::Table>()) return settings;
  if (!contents_named(settings).empty()) {
    for (const char* key : {"file", "mesh"}) settings.erase(key);
  }
  for (const auto& [key, value] : Value::Table(settings.as<Value::Table>())) {
    if (value.is<Value::Table>()) settings[key] = without_attached_paths(value);
  }
  return settings;
}

}  // namespace residua
