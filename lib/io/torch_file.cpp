#include "io/torch_file.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "io/pickle.hpp"
#include "io/zip_archive.hpp"

namespace residua {
namespace {

using Kind = PickleObject::Kind;

/// The pickled number with which the format before zip archives begins.
constexpr std::string_view legacy_mark = "\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19";

// Shared objects let a small pickle describe a vast tree, and zero strides a vast tensor.
constexpr int most_depth = 32;
constexpr int64_t most_visits = 4'000'000;
constexpr std::size_t most_tensors = 100'000;
constexpr std::size_t most_axes = 16;
constexpr double most_repeated_numbers = 1 << 27;

const std::map<std::string_view, at::ScalarType> storage_types = {
    {"FloatStorage", at::kFloat},
    {"DoubleStorage", at::kDouble},
    {"HalfStorage", at::kHalf},
    {"BFloat16Storage", at::kBFloat16},
    {"LongStorage", at::kLong},
    {"IntStorage", at::kInt},
    {"ShortStorage", at::kShort},
    {"CharStorage", at::kChar},
    {"ByteStorage", at::kByte},
    {"UntypedStorage", at::kByte},
    {"BoolStorage", at::kBool},
    {"ComplexFloatStorage", at::kComplexFloat},
    {"ComplexDoubleStorage", at::kComplexDouble},
};

bool is_legacy(std::string_view bytes) {
  return bytes.starts_with('\x80') && bytes.substr(0, 32).find(legacy_mark) != std::string::npos;
}

/// PyTorch keeps all members under one folder, named after the file as it was first saved.
std::string folder_of(const ZipArchive& archive) {
  const std::vector<std::string> names = archive.names();
  return names.empty() ? "" : names.back().substr(0, names.back().find('/') + 1);
}

/// An entry of a tuple; None where there is no such tuple or entry.
const PickleObject& entry(const PickleObject* tuple, std::size_t index) {
  static const PickleObject none;
  return tuple && index < tuple->items.size() ? *tuple->items[index] : none;
}

bool is_call_of(const PickleObject& object, std::string_view name) {
  return object.kind == Kind::call && object.text == name;
}

bool is_dictionary(const PickleObject& object) {
  return object.kind == Kind::dictionary || is_call_of(object, "collections.OrderedDict") ||
         is_call_of(object, "collections.defaultdict");
}

/// Protocol 2 has no bytes, and writes them as the UTF-8 of their Latin-1 text.
std::string bytes_of(const PickleObject& object) {
  if (!is_call_of(object, "_codecs.encode")) return std::string(object.text);
  const std::string_view text = entry(object.arguments, 0).text;
  std::string bytes;
  for (std::size_t i = 0; i < text.size(); ++i) {
    unsigned byte = static_cast<unsigned char>(text[i]);
    if (byte >= 0x80 && ++i < text.size()) byte = byte << 6U | (text[i] & 0x3FU);
    bytes += static_cast<char>(byte);
  }
  return bytes;
}

/// A number of Python's, or a NumPy scalar.
std::optional<double> number_of(const PickleObject& object, const Path& path) {
  if (object.kind == Kind::integer || object.kind == Kind::real) return object.real;
  if (object.kind != Kind::call || !object.text.ends_with("core.multiarray.scalar")) return {};
  const std::string_view type = entry(entry(object.arguments, 0).arguments, 0).text;
  if (type != "f8" && type != "f4" && type != "i8" && type != "i4") return {};
  const std::string bytes = bytes_of(entry(object.arguments, 1));
  const std::uint64_t bits = ByteCursor(bytes, path).number(type[1] - '0');
  if (type == "f8") return std::bit_cast<double>(bits);
  if (type == "f4") return std::bit_cast<float>(static_cast<std::uint32_t>(bits));
  if (type == "i4") return static_cast<std::int32_t>(bits);
  return static_cast<double>(static_cast<int64_t>(bits));
}

/// The arguments (storage, offset, sizes, strides, ...) of the tensor that an object is or wraps.
const PickleObject* tensor_arguments(const PickleObject& object) {
  if (object.kind != Kind::call) return nullptr;
  const auto rebuilds = [](std::string_view name) {
    return name == "torch._utils._rebuild_tensor_v2" || name == "torch._utils._rebuild_tensor";
  };
  const PickleObject& first = entry(object.arguments, 0);
  if (rebuilds(object.text)) return object.arguments;
  if (!rebuilds(first.text)) return nullptr;
  if (object.text.starts_with("torch._utils._rebuild_parameter")) return first.arguments;
  if (object.text == "torch._tensor._rebuild_from_type_v2") return &entry(object.arguments, 2);
  return nullptr;
}

/// A storage is known by the reference ("storage", class, key, device, count).
at::ScalarType storage_type(const PickleObject& reference, const Path& path) {
  const std::string_view name = entry(reference.arguments, 1).text;
  const auto found = storage_types.find(name.substr(name.rfind('.') + 1));
  if (found != storage_types.end()) return found->second;
  throw InputError({.file = path,
                    .cause = "holds tensors of the unsupported class `" + printable(name) + "`",
                    .remedy = "convert them with .float() before saving"});
}

/// Gathers the tensors and numbers that a pickle holds.
class TorchWalk {
 public:
  using ReadStorage = std::function<SharedBytes(std::string_view key)>;

  TorchWalk(Path path, ReadStorage read_storage)
      : path_(std::move(path)), read_storage_(std::move(read_storage)) {}

  TorchContents gather(const PickleObject& root) {
    visit(root, "", 0);
    if (!contents_.tensors.empty()) return contents_;
    const bool has_object = !passed_over_.empty();
    throw InputError(
        {.file = path_,
         .cause = !has_object ? "holds no tensor"
                              : std::format("holds no tensor but in a pickled object, `{}`, which "
                                            "only Python code could rebuild",
                                            printable(passed_over_)),
         .remedy = "for a model, save `model.state_dict()`, or export it with "
                   "`torch.jit.script(model).save(FILE)`; for predictions, save a tensor"});
  }

 private:
  void visit(const PickleObject& object, const std::string& name, int depth) {
    if (depth > most_depth || ++visits_ > most_visits || contents_.tensors.size() > most_tensors) {
      throw too_large("its containers nest too deeply, or hold too much");
    }
    if (const PickleObject* arguments = tensor_arguments(object)) {
      const Tensor& tensor = contents_.tensors[name] = rebuild(arguments, name);
      if (depth == 1 && tensor.numel() == 1 && !tensor.is_complex()) {
        contents_.numbers[name] = tensor.item<double>();
      }
    } else if (const std::optional<double> number = number_of(object, path_)) {
      if (depth == 1) contents_.numbers[name] = *number;
    } else if (is_dictionary(object) || object.kind == Kind::sequence) {
      visit_entries(object, depth == 0 ? "" : name + "/", depth + 1);
    } else if (object.kind == Kind::call && passed_over_.empty()) {
      passed_over_ = object.text;
    }
  }

  void visit_entries(const PickleObject& container, const std::string& prefix, int depth) {
    const std::vector<const PickleObject*>& items = container.items;
    if (container.kind == Kind::sequence) {
      for (std::size_t i = 0; i < items.size(); ++i) {
        visit(*items[i], prefix + std::to_string(i), depth);
      }
      return;
    }
    for (std::size_t i = 0; i + 1 < items.size(); i += 2) {
      const PickleObject& key = *items[i];
      const PickleObject& value = *items[i + 1];
      const std::string name =
          prefix + (key.kind == Kind::text ? printable(key.text) : std::to_string(key.integer));
      visit(value, name, depth);
      const bool is_kept = contents_.tensors.contains(name) || contents_.numbers.contains(name);
      const bool is_blank = value.kind == Kind::none || is_dictionary(value);
      if (depth <= 2 && !is_kept && !is_blank) contents_.others.insert(name);
    }
  }

  Tensor rebuild(const PickleObject* arguments, const std::string& name) {
    const Tensor storage = storage_of(entry(arguments, 0));
    const int64_t offset = entry(arguments, 1).integer;
    const std::vector<int64_t> sizes = extents_of(entry(arguments, 2));
    const std::vector<int64_t> strides = extents_of(entry(arguments, 3));
    // In floating point, where nothing overflows.
    auto last = static_cast<double>(offset);
    double count = 1;
    for (std::size_t i = 0; i < std::min(sizes.size(), strides.size()); ++i) {
      last += static_cast<double>(sizes[i] - 1) * static_cast<double>(strides[i]);
      count *= static_cast<double>(std::max<int64_t>(sizes[i], 1));
    }
    const bool is_empty = std::ranges::count(sizes, 0) > 0;
    if (sizes.size() != strides.size() || offset < 0 ||
        (!is_empty && last >= static_cast<double>(storage.numel()))) {
      throw damaged(path_, "the tensor `" + name + "` does not fit its storage");
    }
    repeated_numbers_ += count;
    if (repeated_numbers_ > most_repeated_numbers) {
      throw too_large("its tensors repeat too many of the numbers that it stores");
    }
    if (is_empty) return at::empty(sizes, storage.options());
    const Tensor tensor = storage.as_strided(sizes, strides, offset);
    return is_negated(entry(arguments, 6)) ? -tensor : tensor;
  }

  /// A view such as `z.conj().imag` is stored with a flag in place of its sign.
  static bool is_negated(const PickleObject& flags) {
    return std::ranges::count(flags.items, "neg", &PickleObject::text) > 0;
  }

  std::vector<int64_t> extents_of(const PickleObject& tuple) const {
    std::vector<int64_t> extents;
    for (const PickleObject* item : tuple.items) {
      if (item->kind != Kind::integer || item->integer < 0 || extents.size() == most_axes) {
        throw damaged(path_, "a tensor's shape is not valid");
      }
      extents.push_back(item->integer);
    }
    return extents;
  }

  /// All of a storage, as a vector.
  Tensor storage_of(const PickleObject& reference) {
    if (reference.kind != Kind::reference) throw damaged(path_, "a tensor has no storage");
    const at::ScalarType type = storage_type(reference, path_);
    const std::string_view key = entry(reference.arguments, 2).text;
    if (!storages_.contains(key)) {
      const SharedBytes bytes = read_storage_(key);
      const auto count = static_cast<int64_t>(bytes.view.size() / c10::elementSize(type));
      const Tensor& storage = storages_[key] = at::empty({count}, type);
      if (count > 0) std::memcpy(storage.data_ptr(), bytes.view.data(), storage.nbytes());
      repeated_numbers_ -= static_cast<double>(count);
    }
    const Tensor& storage = storages_.at(key);
    if (storage.scalar_type() != type || storage.numel() != entry(reference.arguments, 4).integer) {
      throw damaged(path_, "a storage has another size or type than its tensor says");
    }
    return storage;
  }

  InputError too_large(std::string cause) const {
    return InputError({.file = path_,
                       .cause = std::move(cause),
                       .remedy = "save a flat dictionary of contiguous tensors"});
  }

  Path path_;
  ReadStorage read_storage_;
  std::map<std::string_view, Tensor> storages_;
  TorchContents contents_;
  std::string_view passed_over_;
  int64_t visits_ = 0;
  double repeated_numbers_ = 0;
};

TorchContents read_archive(const Path& path) {
  const ZipArchive archive(path);
  const std::string folder = folder_of(archive);
  if (archive.has(folder + "byteorder") && archive.read(folder + "byteorder").view != "little") {
    throw InputError({.file = path,
                      .cause = "was saved on a big-endian machine",
                      .remedy = "load it with PyTorch on this machine, and save it again"});
  }
  const SharedBytes bytes = archive.read(folder + "data.pkl");
  ByteCursor cursor(bytes.view, path);
  const auto read_storage = [&](std::string_view key) {
    return archive.read(std::format("{}data/{}", folder, key));
  };
  return TorchWalk(path, read_storage).gather(Pickle(cursor).root());
}

/// Five pickles: the mark, a version, the machine, the object, and the keys of its storages. Then
/// each storage, as a count and that many numbers.
TorchContents read_legacy(const Path& path, const SharedBytes& file) {
  ByteCursor cursor(file.view, path);
  for (int skipped = 0; skipped < 3; ++skipped) const Pickle preamble(cursor);
  const Pickle pickle(cursor);
  const Pickle keys(cursor);

  std::map<std::string_view, std::size_t> widths;
  for (const PickleObject& object : pickle.objects()) {
    if (object.kind != Kind::reference || entry(object.arguments, 0).text != "storage") continue;
    widths[entry(object.arguments, 2).text] = c10::elementSize(storage_type(object, path));
  }
  std::map<std::string_view, std::string_view> storages;
  for (const PickleObject* key : keys.root().items) {
    const std::uint64_t count = std::min<std::uint64_t>(cursor.number(8), file.view.size());
    storages[key->text] = cursor.take(count * widths[key->text]);
  }
  const auto read_storage = [&](std::string_view key) { return SharedBytes{storages[key]}; };
  return TorchWalk(path, read_storage).gather(pickle.root());
}

/// The tensors directly under `folder`.
State weights_under(const std::string& folder, const TorchContents& contents) {
  State weights;
  for (const auto& [path, tensor] : contents.tensors) {
    if (!path.starts_with(folder)) continue;
    std::string name = path.substr(folder.size());
    if (name.empty() || name.find('/') != std::string::npos) continue;
    while (name.starts_with("module.") || name.starts_with("model.") ||
           name.starts_with("_orig_mod.")) {
      name.erase(0, name.find('.') + 1);
    }
    weights.put(name, tensor);
  }
  return weights;
}

}  // namespace

TorchFormat torch_format(const Path& path) {
  const SharedBytes file = map_file(path);
  if (is_legacy(file.view)) return TorchFormat::saved;
  if (!is_zip(file.view)) return TorchFormat::none;
  const ZipArchive archive(path);
  const std::string folder = folder_of(archive);
  if (archive.has(folder + "constants.pkl")) return TorchFormat::script;
  if (archive.has(folder + "archive_format") || archive.has("serialized_exported_program.json")) {
    return TorchFormat::exported;
  }
  return archive.has(folder + "data.pkl") ? TorchFormat::saved : TorchFormat::none;
}

TorchContents read_torch_file(const Path& path) {
  if (const TorchFormat format = torch_format(path); format != TorchFormat::saved) {
    throw InputError({.file = path,
                      .cause = format == TorchFormat::none ? "was not written by torch.save"
                                                           : "is an exported program, not tensors",
                      .remedy = "write it with `torch.save(model.state_dict(), FILE)`"});
  }
  const SharedBytes file = map_file(path);
  return is_legacy(file.view) ? read_legacy(path, file) : read_archive(path);
}

TorchCheckpoint read_torch_checkpoint(const Path& path) {
  const TorchContents contents = read_torch_file(path);
  TorchCheckpoint checkpoint;
  for (const std::string folder : {"model_state_dict/", "state_dict/", "model/", ""}) {
    if (checkpoint.weights.entries().empty()) checkpoint.weights = weights_under(folder, contents);
  }
  if (checkpoint.weights.entries().empty()) {
    throw InputError({.file = path,
                      .cause = "holds no state dict, bare or as `model_state_dict`",
                      .remedy = "write it with `torch.save(model.state_dict(), FILE)`"});
  }
  const auto& numbers = contents.numbers;
  if (numbers.contains("loss")) checkpoint.loss = numbers.at("loss");
  if (numbers.contains("epoch") && std::abs(numbers.at("epoch")) < 1e18) {
    checkpoint.epoch = static_cast<int64_t>(numbers.at("epoch"));
  }
  return checkpoint;
}

}  // namespace residua
