// What the standard library cannot do with files.
#pragma once

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <system_error>
#include <utility>

namespace tenon::detail {

struct CloseFile {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, CloseFile>;

inline std::string last_system_error() { return std::generic_category().message(errno); }

// These two give null on failure. A child process does not inherit the file.
inline File open_to_read(const std::filesystem::path& path) {
  return File{std::fopen(path.c_str(), "rbe")};
}
inline File create_new_file(const std::string& path) {
  return File{std::fopen(path.c_str(), "wbxe")};
}

// It is safe in a signal's handler.
inline void remove_file(const char* path) noexcept { unlink(path); }

// The same for every name of one file.
using FileIdentity = std::pair<dev_t, ino_t>;

inline FileIdentity file_identity(const std::filesystem::path& path) {
  struct stat status {};
  return stat(path.c_str(), &status) == 0 ? FileIdentity{status.st_dev, status.st_ino}
                                          : FileIdentity{};
}

// As far as the system allows. A file system without permissions refuses, and has then lost none.
inline void copy_owner_and_permissions(const std::filesystem::path& from, std::FILE* to) {
  if (struct stat old{}; stat(from.c_str(), &old) == 0) {
    [[maybe_unused]] const int ignored = fchown(fileno(to), old.st_uid, old.st_gid);
    fchmod(fileno(to), old.st_mode & 0777U);
  }
}

// Returns false if the file cannot be examined.
inline bool let_readers_execute(std::FILE* file) {
  struct stat status {};
  if (fstat(fileno(file), &status) != 0) return false;
  fchmod(fileno(file), status.st_mode | (status.st_mode & 0444U) >> 2);
  return true;
}

inline long process_id() { return getpid(); }

}  // namespace tenon::detail
