#pragma once

#include <map>

#include "jobs/import/stored_array.hpp"

namespace residua {

/// Opens each file once, however many models it holds.
class ModelFiles {
 public:
  TorchFormat format(const Path& path) { return kept(formats_, path, torch_format); }
  const TorchContents& torch_contents(const Path& path) {
    return kept(contents_, path, read_torch_file);
  }
  const ArrayFile& arrays(const Path& path) {
    return kept(arrays_, path, [&](const Path& file) {
      return contents_.contains(file) ? arrays_of(contents_.at(file), file) : open_arrays(file);
    });
  }

 private:
  template <class Found, class Open>
  static const Found& kept(std::map<Path, Found>& known, const Path& path, Open open) {
    const auto found = known.find(path);
    return (found != known.end() ? found : known.emplace(path, open(path)).first)->second;
  }

  std::map<Path, TorchFormat> formats_;
  std::map<Path, TorchContents> contents_;
  std::map<Path, ArrayFile> arrays_;
};

}  // namespace residua
