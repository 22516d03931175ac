// Keeps a model from reading files that are not its own.
#pragma once

#include <tenon/io/file_kind.hpp>
#include <tenon/io/onnx_source.hpp>

namespace tenon::detail {

inline std::filesystem::path without_links(const std::filesystem::path& path) {
  std::error_code fault;
  std::filesystem::path real = real_path(path.empty() ? "." : path, fault);
  if (fault) fail("cannot read the file: ", fault.message());
  return real;
}

inline bool is_inside(const std::filesystem::path& file, const std::filesystem::path& folder) {
  // libc++'s `std::mismatch` would abort if copying an iterator ran out of memory.
  auto part = file.begin();
  for (const std::filesystem::path& wanted : folder) {
    if (part == file.end() || *part != wanted) return false;
    ++part;
  }
  return true;
}

// Whether `folder` is in the `snapshots` of a Hugging Face cache, and `file` in that cache's
// `blobs`.
inline bool is_blob_of(const std::filesystem::path& file, std::filesystem::path folder) {
  for (; folder.has_relative_path(); folder = folder.parent_path()) {
    if (folder.filename() == "snapshots" && file.parent_path() == folder.parent_path() / "blobs")
      return true;
  }
  return false;
}

// `model` is the model's path, or empty if the model was loaded from memory.
inline InputFile open_external(const std::filesystem::path& folder,
                               const std::filesystem::path& name,
                               const std::filesystem::path& model) {
  const std::filesystem::path real = without_links(folder / name);
  const std::filesystem::path home = without_links(folder);
  if (!is_inside(real, home) && !is_blob_of(real, home) &&
      (model.empty() || real.parent_path() != without_links(model).parent_path())) {
    fail("external data must be inside the model's folder, but a symbolic link leads to ",
         quoted_path(real));
  }
  InputFile file{real};
  if (const std::string start = file.start(lfs_pointer_start.size()); start == lfs_pointer_start)
    fail("expected weights, but ", guess_file_kind(start));
  return file;
}

ExternalFiles files_in(const std::filesystem::path& folder) {
  return [folder](const std::filesystem::path& name) { return open_external(folder, name, {}); };
}

ExternalFiles files_beside(const std::filesystem::path& model) {
  return [model](const std::filesystem::path& name) {
    return open_external(model.parent_path(), name, model);
  };
}

}  // namespace tenon::detail
