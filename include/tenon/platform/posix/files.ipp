#pragma once

#include <sys/stat.h>
#include <unistd.h>

#include <tenon/platform/files.hpp>

namespace tenon::detail {

inline std::filesystem::path real_path(const std::filesystem::path& path, std::error_code& fault) {
  return std::filesystem::canonical(path, fault);
}

inline bool names_drive_or_stream(const std::filesystem::path& /*path*/) { return false; }

inline std::int64_t file_bytes(const std::filesystem::path& path, std::error_code& fault) {
  return static_cast<std::int64_t>(std::filesystem::file_size(path, fault));
}

inline File open_to_read(const std::filesystem::path& path, std::error_code& fault) {
  File file{std::fopen(path.c_str(), "rbe")};
  if (file == nullptr) fault = last_error();
  return file;
}

inline File create_new_file(const std::filesystem::path& path, const std::filesystem::path& like,
                            std::error_code& fault) {
  File file{std::fopen(path.c_str(), "wbxe")};
  if (file == nullptr) {
    fault = last_error();
  } else if (struct stat old{}; stat(like.c_str(), &old) == 0) {
    // These fail on a file system without permissions, where there are none to lose.
    [[maybe_unused]] const int ignored = fchown(fileno(file.get()), old.st_uid, old.st_gid);
    fchmod(fileno(file.get()), old.st_mode & 0777U);
  }
  return file;
}

inline bool seek(std::FILE* file, std::int64_t offset) {
  return fseeko(file, offset, SEEK_SET) == 0;
}

inline void remove_file(const char* path) noexcept { unlink(path); }

inline FileIdentity file_identity(const std::filesystem::path& path) {
  struct stat status {};
  return stat(path.c_str(), &status) == 0 ? FileIdentity{status.st_dev, status.st_ino}
                                          : FileIdentity{};
}

inline bool let_readers_execute(std::FILE* file) {
  struct stat status {};
  if (fstat(fileno(file), &status) != 0) return false;
  fchmod(fileno(file), status.st_mode | (status.st_mode & 0444U) >> 2);
  return true;
}

inline long process_id() { return getpid(); }

}  // namespace tenon::detail
