// Reads the members of a zip archive, with libarchive.
#pragma once

#include <archive.h>
#include <archive_entry.h>
#include <algorithm>
#include <cstdio>
#include <cstring>
#include <exception>
#include <memory>
#include <set>
#include <string>
#include <tenon/core/file.hpp>
#include <tenon/io/file_kind.hpp>
#include <tenon/platform/locale.hpp>

namespace tenon::detail {

class ZipReader {
 public:
  // libarchive looks for the end-of-directory record only near the end of the file, and silently
  // skips a member whose entry is damaged. So this gives it the file only up to that record, and
  // `next` checks the record's count of members.
  explicit ZipReader(const InputFile& file) : file_{file} {
    constexpr Index record_bytes = 22;
    const Index searched = std::min(file.size(), record_bytes + UINT16_MAX);
    const std::string tail = file.part(file.size() - searched, searched).read_text();
    const std::size_t record = tail.rfind("PK\5\6");
    if (record == std::string::npos || record + record_bytes > tail.size()) {
      const std::string start = file.start(64);
      const std::string_view kind =
          start.starts_with("PK") ? "it is truncated" : guess_file_kind(start);
      fail("expected a zip archive, but ", kind.empty() ? "it is in another format" : kind);
    }
    std::memcpy(&stated_, &tail[record + 10], sizeof stated_);
    file_ = file.part(0, file.size() - searched + static_cast<Index>(record) + record_bytes);
    std::uint32_t directory_bytes = 0;
    std::memcpy(&directory_bytes, &tail[record + 12], sizeof directory_bytes);
    // The 128 extra bytes cover the end records, including those of Zip64.
    const Index listed = std::min({file_.size(), Index{directory_bytes} + 128, Index{1} << 26});
    directory_ = file_.part(file_.size() - listed, listed).read_text();
    if (archive_ == nullptr) throw std::bad_alloc{};
    archive_read_support_format_zip_seekable(archive_.get());
    archive_read_set_seek_callback(archive_.get(), seek);
    if (!is_empty() &&
        archive_read_open(archive_.get(), this, nullptr, read, nullptr) != ARCHIVE_OK)
      fail_as_damaged("the archive");
  }
  ZipReader(const ZipReader&) = delete;
  ZipReader& operator=(const ZipReader&) = delete;

  // Goes to the next member, if there is one.
  bool next() {
    const int status =
        is_empty() ? ARCHIVE_EOF : archive_read_next_header(archive_.get(), &member_);
    if (status == ARCHIVE_EOF) {
      // The record holds UINT16_MAX if the count does not fit in 16 bits.
      if (found_ == stated_ || stated_ == UINT16_MAX) return false;
      fail("the archive is damaged: expected ", stated_, " members, found ", found_);
    }
    if (status != ARCHIVE_OK || native_name() == nullptr) fail_as_damaged("the archive");
    ++found_;
    expect_stored_name();
    return true;
  }

  std::string name() const { return utf8_of(native_name()); }

  Buffer extract() const {
    Buffer content{std::max<Index>(archive_entry_size(member_), 0)};
    std::byte past_the_end{};
    // The last read checks the checksum.
    if (archive_read_data(archive_.get(), content.data(), content.size()) != content.size() ||
        archive_read_data(archive_.get(), &past_the_end, 1) != 0)
      fail_as_damaged("it");
    return content;
  }

 private:
  const std::filesystem::path::value_type* native_name() const {
#ifdef _WIN32
    return archive_entry_pathname_w(member_);
#else
    return archive_entry_pathname(member_);
#endif
  }

  // libarchive normalises some names, and a changed name could match another input of the model. So
  // each name must occur as it is in the archive's directory, and be unique.
  void expect_stored_name() {
    const std::string found = name();
    named_at_ = directory_.find(found, named_at_);
    if (named_at_ == std::string::npos) named_at_ = directory_.find(found);
    if (named_at_ == std::string::npos || !names_.insert(found).second)
      fail("the name of member ", Quoted{found},
           " is given twice, or has a backslash or a decomposed accent; save the array under "
           "another");
  }

  bool is_empty() const { return stated_ == 0 && file_.start(4) == "PK\5\6"; }

  [[noreturn]] void fail_as_damaged(std::string_view what) const {
    if (read_fault_) std::rethrow_exception(read_fault_);
    const char* reason = archive_error_string(archive_.get());
    fail(what,
         " is damaged: ", reason == nullptr ? "its size is not the stated one" : printable(reason));
  }

  // libarchive reads `file_`, which may be a pipe's content, through these two callbacks.
  static la_int64_t seek(archive* /*library*/, void* self, la_int64_t offset, int origin) {
    ZipReader& reader = *static_cast<ZipReader*>(self);
    const Index from = origin == SEEK_SET   ? 0
                       : origin == SEEK_END ? reader.file_.size()
                                            : reader.position_;
    if (offset < -from || offset > reader.file_.size() - from) return ARCHIVE_FATAL;
    return reader.position_ = from + offset;
  }

  static la_ssize_t read(archive* /*library*/, void* self, const void** piece) noexcept {
    ZipReader& reader = *static_cast<ZipReader*>(self);
    const Index count =
        std::min<Index>(std::ssize(reader.piece_), reader.file_.size() - reader.position_);
    try {
      reader.file_.read(reader.position_, reader.piece_.data(), count);
    } catch (...) {
      reader.read_fault_ = std::current_exception();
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
  std::uint16_t stated_ = 0;
  Index found_ = 0;
  std::string directory_;
  std::size_t named_at_ = 0;
  std::set<std::string> names_;
  std::exception_ptr read_fault_;
};

}  // namespace tenon::detail
