// NumPy's .npz files: zip archives of .npy files. A program that uses this links `tenon::zip`.
#pragma once

#include <tenon/core/memory_limit.hpp>
#include <tenon/io/npy.hpp>
#include <tenon/io/zip.hpp>
#include <tenon/io/zip_writer.hpp>

namespace tenon {
namespace detail {

inline std::vector<NamedTensor> read_npz(const InputFile& file, const ConfigOptions& config) {
  constexpr std::string_view ending = ".npy";
  const Budget budget{memory_limit(config)};
  std::vector<NamedTensor> arrays;
  for (ZipReader zip{file}; zip.next();) {
    const std::string name = zip.name();
    if (!name.ends_with(ending)) {
      fail("expected a .npz file, but it is a zip archive that holds ", Quoted{name},
           name.ends_with(".pkl") ? ", as a PyTorch checkpoint does" : "");
    }
    naming_file(path_from_utf8(name), [&] {
      const Buffer content = zip.extract();
      arrays.push_back({name.substr(0, name.size() - ending.size()),
                        read_npy(InputFile::in_memory(
                            {content.data(), static_cast<std::size_t>(content.size())}))});
    });
  }
  return arrays;
}

// Checks the members' names, since a PyTorch checkpoint is a zip archive too and must not be
// replaced.
inline FileKind npz_kind() {
  return {"a .npz file", [](const InputFile& file) {
            try {
              for (ZipReader zip{file}; zip.next();) {
                if (!zip.name().ends_with(".npy")) return false;
              }
              return true;
            } catch (const Error&) {
              return false;
            }
          }};
}

}  // namespace detail

// Reads a .npz file's arrays, in the order in which they were saved. Of the options in `config`,
// only the memory limit applies.
inline std::vector<NamedTensor> load_npz(const std::filesystem::path& path,
                                         const ConfigOptions& config = {}) {
  return detail::naming_file(
      path, [&] { return detail::read_npz(detail::InputFile::file_or_pipe(path), config); });
}

// Writes an uncompressed .npz file. If several arrays share a name, only the first is saved.
inline void save_npz(std::span<const NamedTensor> arrays, const std::filesystem::path& path) {
  detail::ZipWriter zip{path, detail::npz_kind()};
  std::set<std::string_view> names;
  for (const NamedTensor& array : arrays) {
    if (!names.insert(array.name).second) continue;
    try {
      zip.add(array.name + ".npy",
              {detail::npy_header(array.tensor), detail::bytes_of(array.tensor)});
    } catch (...) {
      detail::rethrow_in(text(detail::quoted_path(path), ": array ", Quoted{array.name}));
    }
  }
  zip.commit();
}

}  // namespace tenon
