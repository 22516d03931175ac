// Reads the members of a zip archive, with libarchive.
#pragma once

#include <archive.h>
#include <archive_entry.h>
#include <algorithm>
#include <cstdio>
#include <memory>
#include <string>
#include <tenon/core/file.hpp>
#include <tenon/io/file_kind.hpp>
#include <tenon/platform/locale.hpp>

namespace tenon::detail {

class ZipReader {
 public:
  explicit ZipReader(InputFile file) : file_{std::move(file)} {
    if (archive_ == nullptr) throw std::bad_alloc{};
    archive_read_support_format_zip_seekable(archive_.get());
    archive_read_set_seek_callback(archive_.get(), seek);
    if (archive_read_open(archive_.get(), this, nullptr, read, nullptr) == ARCHIVE_OK) return;
    const std::string start = file_.start(64);
    const std::string_view kind =
        start.starts_with("PK") ? "it is truncated or damaged" : guess_file_kind(start);
    fail("expected a zip archive, but ", kind.empty() ? "it is in another format" : kind);
  }
  ZipReader(const ZipReader&) = delete;
  ZipReader& operator=(const ZipReader&) = delete;

  // Goes to the next member, if there is one.
  bool next() {
    const int status = archive_read_next_header(archive_.get(), &member_);
    if (status == ARCHIVE_EOF) return false;
    if (status != ARCHIVE_OK || archive_entry_pathname(member_) == nullptr)
      fail("the archive is damaged: ", reason());
    return true;
  }

  std::string name() const { return archive_entry_pathname(member_); }

  Buffer extract() const {
    Buffer content{std::max<Index>(archive_entry_size(member_), 0)};
    std::byte past_the_end{};
    // The last read checks the checksum.
    if (archive_read_data(archive_.get(), content.data(), content.size()) != content.size() ||
        archive_read_data(archive_.get(), &past_the_end, 1) != 0)
      fail("it is damaged: ", reason());
    return content;
  }

 private:
  std::string reason() const {
    const char* given = archive_error_string(archive_.get());
    return given == nullptr ? "its size is not the stated one" : printable(given);
  }

  // Through these two the library reads `file_`, which may be a pipe's content.
  static la_int64_t seek(archive* /*library*/, void* self, la_int64_t offset, int origin) {
    ZipReader& reader = *static_cast<ZipReader*>(self);
    const Index from = origin == SEEK_SET   ? 0
                       : origin == SEEK_END ? reader.file_.size()
                                            : reader.position_;
    if (offset < -from || offset > reader.file_.size() - from) return ARCHIVE_FATAL;
    return reader.position_ = from + offset;
  }

  static la_ssize_t read(archive* library, void* self, const void** piece) noexcept {
    ZipReader& reader = *static_cast<ZipReader*>(self);
    const Index count = std::min(std::ssize(reader.piece_), reader.file_.size() - reader.position_);
    try {
      reader.file_.read(reader.position_, reader.piece_.data(), count);
    } catch (const std::exception& error) {
      archive_set_error(library, -1, "%s", error.what());
      return ARCHIVE_FATAL;
    }
    reader.position_ += count;
    *piece = reader.piece_.data();
    return count;
  }

  Utf8Locale locale_;  // the library converts names to the locale's encoding
  InputFile file_;
  Index position_ = 0;
  std::string piece_ = std::string(1 << 16, '\0');
  std::unique_ptr<archive, int (*)(archive*)> archive_{archive_read_new(), archive_read_free};
  archive_entry* member_ = nullptr;
};

}  // namespace tenon::detail
