#pragma once

#include <fcntl.h>
#include <io.h>

#include <tenon/platform/files.hpp>
#include <tenon/platform/windows/api.hpp>
#include <vector>

namespace tenon::detail {

// As on POSIX, others may rename or remove the file while it is open. With an `access` of 0, this
// also opens a folder.
inline WindowsHandle open_handle(const std::filesystem::path& path, win::DWORD_ access,
                                 win::DWORD_ creation, std::error_code& fault,
                                 win::SECURITY_ATTRIBUTES_* security = nullptr) {
  void* handle = win::CreateFileW(
      path.c_str(), access,
      win::FILE_SHARE_READ_ | win::FILE_SHARE_WRITE_ | win::FILE_SHARE_DELETE_, security, creation,
      access == 0 ? win::FILE_FLAG_BACKUP_SEMANTICS_ : 0, nullptr);
  if (handle != win::INVALID_HANDLE_VALUE_) return WindowsHandle{handle};
  fault = last_windows_error();
  return nullptr;
}

inline File stream_over(WindowsHandle handle, const char* mode, std::error_code& fault) {
  if (handle == nullptr) return nullptr;
  const int descriptor = _open_osfhandle(reinterpret_cast<std::intptr_t>(handle.get()), _O_BINARY);
  File file{descriptor < 0 ? nullptr : _fdopen(descriptor, mode)};
  if (file == nullptr) fault = last_error();
  if (descriptor < 0) return nullptr;
  [[maybe_unused]] const void* now_the_descriptors = handle.release();
  if (file == nullptr) _close(descriptor);
  return file;
}

inline bool examine(const std::filesystem::path& path, win::BY_HANDLE_FILE_INFORMATION_& about,
                    std::error_code& fault) {
  const WindowsHandle handle = open_handle(path, 0, win::OPEN_EXISTING_, fault);
  if (handle == nullptr) return false;
  if (win::GetFileInformationByHandle(handle.get(), &about) != 0) return true;
  fault = last_windows_error();
  return false;
}

// This and `file_bytes` ask Windows, since MinGW's standard library does not follow symbolic links.
inline std::filesystem::path real_path(const std::filesystem::path& path, std::error_code& fault) {
  const WindowsHandle handle = open_handle(path, 0, win::OPEN_EXISTING_, fault);
  if (handle == nullptr) return {};
  std::wstring name(most_path_characters, L'\0');
  name.resize(GetFinalPathNameByHandleW(handle.get(), name.data(), most_path_characters, 0));
  if (name.empty()) fault = last_windows_error();
  return name;
}

inline bool names_drive_or_stream(const std::filesystem::path& path) {
  return path.native().find(L':') != std::wstring::npos;
}

inline std::int64_t file_bytes(const std::filesystem::path& path, std::error_code& fault) {
  win::BY_HANDLE_FILE_INFORMATION_ about{};
  if (examine(path, about, fault) && (about.dwFileAttributes & win::FILE_ATTRIBUTE_DIRECTORY_) != 0)
    fault = std::make_error_code(std::errc::is_a_directory);
  return std::int64_t{about.nFileSizeHigh} << 32 | about.nFileSizeLow;
}

inline File open_to_read(const std::filesystem::path& path, std::error_code& fault) {
  return stream_over(open_handle(path, win::GENERIC_READ_, win::OPEN_EXISTING_, fault), "rb",
                     fault);
}

inline File create_new_file(const std::filesystem::path& path, const std::filesystem::path& like,
                            std::error_code& fault) {
  constexpr win::DWORD_ access_list = 4;  // DACL_SECURITY_INFORMATION
  win::DWORD_ bytes = 0;
  GetFileSecurityW(like.c_str(), access_list, nullptr, 0, &bytes);
  std::vector<char> descriptor(bytes);
  win::SECURITY_ATTRIBUTES_ security{sizeof security, nullptr, 0};
  if (bytes > 0 &&
      GetFileSecurityW(like.c_str(), access_list, descriptor.data(), bytes, &bytes) != 0)
    security.lpSecurityDescriptor = descriptor.data();
  return stream_over(open_handle(path, win::GENERIC_WRITE_, win::CREATE_NEW_, fault, &security),
                     "wb", fault);
}

inline bool seek(std::FILE* file, std::int64_t offset) {
  return _fseeki64(file, offset, SEEK_SET) == 0;
}

inline void remove_file(const wchar_t* path) noexcept { win::DeleteFileW(path); }

inline FileIdentity file_identity(const std::filesystem::path& path) {
  win::BY_HANDLE_FILE_INFORMATION_ about{};
  std::error_code ignored;
  examine(path, about, ignored);
  return {about.dwVolumeSerialNumber,
          std::uint64_t{about.nFileIndexHigh} << 32 | about.nFileIndexLow};
}

// Windows has no execute bit: a file's extension decides whether it runs.
inline bool let_readers_execute(std::FILE* /*file*/) { return true; }

inline long process_id() { return static_cast<long>(win::GetCurrentProcessId()); }

}  // namespace tenon::detail
