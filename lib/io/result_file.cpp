#include "io/result_file.hpp"

#include <ATen/Parallel.h>

#include <algorithm>

#include "core/settings.hpp"
#include "io/attachments.hpp"
#include "io/hdf5_support.hpp"
#include "io/json.hpp"
#include "io/result_checksums.hpp"

namespace residua {

struct ResultWriter::Handle {
  HighFive::File file;
  bool checks_chunks;
};

namespace {

bool is_hashed(const std::string& name) {
  return !name.starts_with("timing/") && !name.starts_with(attachment_group);
}

HighFive::File create(const AtomicFile& file, bool checks_chunks) {
  // A file that could not be written cannot be closed either, which is not worth a second message.
  HighFive::register_logging_callback([](const auto&...) {});
  const HighFive::FileAccessProps access = hdf5_access();
  // A buffered dataset is written when it is closed, where a failure would leave a hole unnoticed.
  H5Pset_sieve_buf_size(access.getId(), 0);
  H5Pset_cache(access.getId(), 0, 0, 0, 0);
  // From this version on, the index of a dataset's chunks has a checksum too.
  if (checks_chunks) H5Pset_libver_bounds(access.getId(), H5F_LIBVER_V110, H5F_LIBVER_V110);
  return writing(file.target(), [&] {
    return HighFive::File(file.temporary(), HighFive::File::Truncate, access);
  });
}

/// Chunks of whole rows, each with a checksum that any program which edits it keeps up to date.
HighFive::DataSetCreateProps checked_chunks(at::IntArrayRef shape) {
  constexpr int64_t entries = 1 << 11;
  HighFive::DataSetCreateProps layout;
  if (shape.empty() || c10::multiply_integers(shape) == 0) return layout;
  std::vector<hsize_t> chunk(shape.begin(), shape.end());
  chunk[0] = std::clamp<int64_t>(entries / c10::multiply_integers(shape.slice(1)), 1, shape[0]);
  layout.add(HighFive::Chunking(chunk));
  H5Pset_fletcher32(layout.getId());
  return layout;
}

HighFive::File open_again(const Hdf5Reader& reader) {
  return HighFive::File(reader.path(), HighFive::File::ReadOnly, hdf5_access());
}

}  // namespace

ResultWriter::ResultWriter(const Path& path, const Provenance& provenance) : target_(path) {
  const bool checks_chunks = is_editable_kind(provenance.kind);
  handle_ = std::make_unique<Handle>(create(target_, checks_chunks), checks_chunks);
  Value checksums = Value::Table{};
  for (const Path& input : provenance.inputs) checksums[input.string()] = checksum(input);
  set_attribute("format_version", result_format_version);
  set_attribute("kind", provenance.kind);
  set_attribute("settings", provenance.settings);
  set_attribute("input_checksums", checksums);
  set_attribute("code_version", code_version());
  set_attribute("host", host_name());
  set_attribute("device", provenance.device.str());
  set_attribute("threads", at::get_num_threads());
  const std::string folder = attachment_group + "/";
  for (const auto& [digest, contents] : attachments_of(provenance.settings)) {
    write(folder + digest, *contents);
  }
}

ResultWriter::~ResultWriter() = default;

void ResultWriter::write(const std::string& name, const Tensor& tensor) {
  reserve(name, tensor.sizes(), tensor.scalar_type());
  const Tensor host = tensor.cpu().contiguous();
  if (is_hashed(name)) digest_.add(name).add(host);
  if (host.numel() == 0) return;
  writing(target_.target(), [&] {
    handle_->file.getDataSet(name).write_raw(static_cast<const char*>(host.const_data_ptr()),
                                             hdf5_type(host.scalar_type()));
  });
}

void ResultWriter::write(const std::string& name, double number) {
  write(name, at::scalar_tensor(number, at::kDouble));
}

void ResultWriter::write(const std::string& name, int64_t count) {
  write(name, at::scalar_tensor(count, at::kLong));
}

void ResultWriter::write(const std::string& name, const std::vector<std::string>& texts) {
  writing(target_.target(), [&] { handle_->file.createDataSet(name, texts); });
  digest_.add(name);
  for (const std::string& text : texts) digest_.add(text);
}

void ResultWriter::write(const std::string& group, const State& state) {
  const std::string folder = group + "/";
  for (const auto& [name, tensor] : state.entries()) write(folder + name, tensor);
}

void ResultWriter::reserve(const std::string& name, at::IntArrayRef shape, at::ScalarType type) {
  const HighFive::DataSpace space =
      shape.empty() ? HighFive::DataSpace::Scalar()
                    : HighFive::DataSpace(std::vector<std::size_t>(shape.begin(), shape.end()));
  const HighFive::DataSetCreateProps layout =
      handle_->checks_chunks ? checked_chunks(shape) : HighFive::DataSetCreateProps();
  writing(target_.target(),
          [&] { handle_->file.createDataSet(name, space, hdf5_type(type), layout); });
}

void ResultWriter::write_rows(const std::string& name, int64_t first, const Tensor& rows) {
  const std::vector<std::size_t> extents = handle_->file.getDataSet(name).getDimensions();
  std::vector<int64_t> shape(extents.begin(), extents.end());
  shape.at(0) = any_extent;
  require_shape(rows, shape, "a block of " + name);
  std::vector<int64_t> offsets(shape.size(), 0);
  offsets[0] = first;
  write_block(name, offsets, rows);
}

void ResultWriter::write_block(const std::string& name, at::IntArrayRef offsets,
                               const Tensor& block) {
  const Tensor host = block.cpu().contiguous();
  if (is_hashed(name)) digest_.add(name).add(host);
  writing(target_.target(), [&] {
    hdf5_block(handle_->file.getDataSet(name),
               {.offsets = offsets.vec(), .extents = host.sizes().vec()})
        .write_raw(static_cast<const char*>(host.const_data_ptr()), hdf5_type(host.scalar_type()));
  });
}

void ResultWriter::set_attribute(const std::string& name, const Value& value) {
  if (value.is<int64_t>()) {
    handle_->file.createAttribute(name, value.as<int64_t>());
  } else if (value.is<double>()) {
    handle_->file.createAttribute(name, value.as<double>());
  } else {
    handle_->file.createAttribute(
        name, value.is<std::string>() ? value.as<std::string>() : to_json(value));
  }
}

void ResultWriter::set_attribute(const std::string& dataset, const std::string& name,
                                 double number) {
  handle_->file.getDataSet(dataset).createAttribute(name, number);
}

void ResultWriter::commit() {
  set_attribute("result_hash", digest_.hex());
  writing(target_.target(), [&] {
    store_checksums(handle_->file);
    handle_->file.flush();  // Closing would swallow a failure.
  });
  handle_.reset();
  target_.commit();
}

Hdf5Reader open_result(const Path& path, const std::string& kind) {
  Hdf5Reader result(path);
  const Settings attributes(result.attributes());
  if (!attributes.has("kind") || !attributes.has("result_hash")) {
    throw attributes.error("", "is not a result of residua", "name a file that residua wrote");
  }
  if (attributes.integer("format_version", 1) > result_format_version) {
    throw attributes.error("format_version", "the file is from a newer residua", "upgrade residua");
  }
  if (const std::string found = attributes.text("kind", ""); !kind.empty() && found != kind) {
    throw attributes.error("", "holds a " + found + " result", "name a " + kind + " result");
  }
  return result;
}

bool is_intact(const Path& result) {
  const Hdf5Reader reader(result);
  return !altered_part(reader, open_again(reader));
}

std::optional<std::string> edited_part(const Path& result) {
  const Hdf5Reader reader(result);
  const HighFive::File file = open_again(reader);
  const std::optional<std::string> altered = altered_part(reader, file);
  return altered ? altered : added_part(reader, file);
}

Value stored_settings(const Hdf5Reader& result) {
  load_attachments(result);
  return parse_json(Settings(result.attributes()).text("settings", ""), result.path());
}

}  // namespace residua
