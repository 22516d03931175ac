// What the standard library cannot do with files.
#pragma once

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <string_view>
#include <system_error>
#include <utility>

namespace tenon::detail {

struct CloseFile {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, CloseFile>;

inline std::error_code last_error() { return {errno, std::generic_category()}; }

// Models, options and messages spell paths in UTF-8. On Windows, a plain `std::string` may be taken
// to be in another code page.
inline std::filesystem::path path_from_utf8(std::string_view name) {
  return std::u8string{name.begin(), name.end()};
}
inline std::string utf8_of(const std::filesystem::path& path) {
  const std::u8string name = path.u8string();
  return {name.begin(), name.end()};
}

// The absolute path of an existing file, with no symbolic link in it.
inline std::filesystem::path real_path(const std::filesystem::path& path, std::error_code& fault);

// Whether a relative path has a colon on Windows, where that selects a drive or an alternate data
// stream. Always false elsewhere.
inline bool names_drive_or_stream(const std::filesystem::path& path);

// The size of a regular file, through any symbolic link.
inline std::int64_t file_bytes(const std::filesystem::path& path, std::error_code& fault);

// These two return null on failure. A child process does not inherit the file.
inline File open_to_read(const std::filesystem::path& path, std::error_code& fault);
// Fails if `path` exists. As far as the system allows, the new file gets the owner and permissions
// of `like`, if that exists.
inline File create_new_file(const std::filesystem::path& path, const std::filesystem::path& like,
                            std::error_code& fault);

// Unlike `std::fseek`, it reaches past 2 GB everywhere. Returns false on failure.
inline bool seek(std::FILE* file, std::int64_t offset);

// Like `std::fread` and `std::fwrite`, in pieces of at most 1 GB, since msvcrt mishandles a
// transfer of 4 GB or more. They return false unless every byte was transferred.
inline constexpr std::size_t most_bytes_per_transfer = std::size_t{1} << 30;

inline bool read_fully(std::FILE* file, void* to, std::size_t bytes) {
  for (std::size_t at = 0, piece = 0; at < bytes; at += piece) {
    piece = std::min(bytes - at, most_bytes_per_transfer);
    if (std::fread(static_cast<char*>(to) + at, piece, 1, file) != 1) return false;
  }
  return true;
}

inline bool write_fully(std::FILE* file, std::string_view bytes) {
  while (!bytes.empty()) {
    const std::string_view piece = bytes.substr(0, most_bytes_per_transfer);
    if (std::fwrite(piece.data(), piece.size(), 1, file) != 1) return false;
    bytes.remove_prefix(piece.size());
  }
  return true;
}

// Safe to call from a signal handler.
inline void remove_file(const std::filesystem::path::value_type* path) noexcept;

// Identifies a file, whichever of its names or links is given. Zeros if there is no such file.
using FileIdentity = std::pair<std::uint64_t, std::uint64_t>;
inline FileIdentity file_identity(const std::filesystem::path& path);

// Gives execute permission to whoever has read permission. Returns false if the file cannot be
// examined.
inline bool let_readers_execute(std::FILE* file);

inline long process_id();

}  // namespace tenon::detail

#ifdef _WIN32
#include <tenon/platform/windows/files.ipp>
#else
#include <tenon/platform/posix/files.ipp>
#endif
