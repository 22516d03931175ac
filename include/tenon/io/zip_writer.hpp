// Writes a zip archive, with libarchive. Its members are not compressed.
#pragma once

#include <archive.h>
#include <archive_entry.h>
#include <exception>
#include <memory>
#include <string>
#include <tenon/core/output_file.hpp>
#include <tenon/platform/locale.hpp>

namespace tenon::detail {

class ZipWriter {
 public:
  ZipWriter(const std::filesystem::path& path, const FileKind& kind) : file_{path, kind} {
    if (archive_ == nullptr) throw std::bad_alloc{};
    check(archive_write_set_format_zip(archive_.get()));
    check(archive_write_set_options(archive_.get(), "compression=store,hdrcharset=UTF-8"));
    check(archive_write_set_bytes_in_last_block(archive_.get(), 1));
    check(archive_write_open(archive_.get(), this, nullptr, write, nullptr));
  }
  ZipWriter(const ZipWriter&) = delete;
  ZipWriter& operator=(const ZipWriter&) = delete;

  void add(const std::string& name, std::initializer_list<std::string_view> parts) {
    if (name.find('\0') != std::string::npos || name.size() > UINT16_MAX)
      fail("a zip archive cannot hold that name");
    const std::unique_ptr<archive_entry, void (*)(archive_entry*)> member{archive_entry_new(),
                                                                          archive_entry_free};
    if (member == nullptr) throw std::bad_alloc{};
    Index size = 0;
    for (const std::string_view part : parts) size += std::ssize(part);
#ifdef _WIN32
    archive_entry_copy_pathname_w(member.get(), path_from_utf8(name).c_str());
#else
    archive_entry_copy_pathname(member.get(), name.c_str());
#endif
    archive_entry_set_size(member.get(), size);
    archive_entry_set_mode(member.get(), AE_IFREG | 0644);
    check(archive_write_header(archive_.get(), member.get()));
    // The library's checksum takes less than 4 GB at once.
    constexpr std::size_t most = std::size_t{1} << 30;
    for (const std::string_view part : parts) {
      for (std::size_t at = 0; at < part.size(); at += most)
        check(archive_write_data(archive_.get(), &part[at], std::min(most, part.size() - at)));
    }
  }

  void commit() {
    check(archive_write_close(archive_.get()));
    file_.commit();
  }

 private:
  void check(la_ssize_t status) const {
    if (status >= 0) return;
    if (write_fault_) std::rethrow_exception(write_fault_);
    const char* reason = archive_error_string(archive_.get());
    fail(ErrorCode::file, "cannot write the archive: ", reason == nullptr ? "" : printable(reason));
  }

  static la_ssize_t write(archive* /*library*/, void* self, const void* bytes,
                          std::size_t count) noexcept {
    ZipWriter& writer = *static_cast<ZipWriter*>(self);
    try {
      writer.file_.write({static_cast<const char*>(bytes), count});
    } catch (...) {
      writer.write_fault_ = std::current_exception();
      return ARCHIVE_FATAL;
    }
    return static_cast<la_ssize_t>(count);
  }

  Utf8Locale locale_;  // the library converts names from the locale's encoding
  OutputFile file_;
  std::exception_ptr write_fault_;
  std::unique_ptr<archive, int (*)(archive*)> archive_{archive_write_new(), archive_write_free};
};

}  // namespace tenon::detail
