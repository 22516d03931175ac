// Reading and writing files, with errors that say why.
#pragma once

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <memory>
#include <span>
#include <system_error>
#include <tenon/core/buffer.hpp>
#include <tenon/core/function_ref.hpp>
#include <tenon/core/mapping.hpp>

namespace tenon::detail {

struct CloseFile {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, CloseFile>;

inline std::string last_system_error() { return std::generic_category().message(errno); }

// Runs `work`, and puts the path in front of any error.
template <class Work>
auto naming_file(const std::filesystem::path& path, const Work& work) {
  try {
    return work();
  } catch (...) {
    rethrow_in(text(Quoted{path.string()}));
  }
}

// A file, a part of one, or bytes in memory. Copies share a position, so use them from one thread.
class InputFile {
 public:
  explicit InputFile(const std::filesystem::path& path) {
    std::error_code fault;
    size_ = static_cast<Index>(std::filesystem::file_size(path, fault));
    if (fault) fail("cannot read the file: ", fault.message());
    file_ = File{std::fopen(path.c_str(), "rbe")};
    if (file_ == nullptr) fail("cannot read the file: ", last_system_error());
  }

  // It borrows the bytes.
  static InputFile in_memory(std::span<const std::byte> bytes) {
    InputFile file;
    file.memory_ = bytes.data();
    file.size_ = std::ssize(bytes);
    return file;
  }

  Index size() const { return size_; }

  // Checked before the caller allocates for the bytes.
  void expect(Index offset, Index bytes) const {
    if (offset < 0 || bytes < 0 || offset > size_ || bytes > size_ - offset) {
      fail("the file is cut short: expected ", bytes, " bytes at offset ", offset,
           ", but it has only ", size_);
    }
  }

  InputFile part(Index offset, Index bytes) const {
    expect(offset, bytes);
    InputFile result = *this;
    result.start_ += offset;
    result.size_ = bytes;
    return result;
  }

  void read(Index offset, void* to, Index bytes) const {
    expect(offset, bytes);
    if (bytes == 0) return;
    if (file_ == nullptr) {
      std::memcpy(to, memory_ + start_ + offset, bytes);
    } else if (std::fseek(file_.get(), start_ + offset, SEEK_SET) != 0 ||
               std::fread(to, bytes, 1, file_.get()) != 1) {
      fail("cannot read the file: ",
           std::feof(file_.get()) != 0 ? "it has become shorter" : last_system_error());
    }
  }

  // The bytes in place, so that only the pages that are read take memory. Null if the system
  // refuses, or if they would not be aligned to `alignment`.
  std::shared_ptr<const void> map(Index offset, Index bytes, Index alignment) const {
    expect(offset, bytes);
    const Index skipped = (start_ + offset) % sysconf(_SC_PAGESIZE);
    if (file_ == nullptr || skipped % alignment != 0) return nullptr;
    void* pages = mmap(nullptr, skipped + bytes, PROT_READ, MAP_PRIVATE, fileno(file_.get()),
                       start_ + offset - skipped);
    if (pages == MAP_FAILED) return nullptr;
    return {static_cast<std::byte*>(pages) + skipped,
            Mapping{pages, static_cast<std::size_t>(skipped + bytes)}};
  }

  Buffer read_all() const {
    Buffer content{size_};
    read(0, content.data(), size_);
    return content;
  }

  std::string read_text() const {
    std::string content(size_, '\0');
    read(0, content.data(), size_);
    return content;
  }

  // At most so many of the first bytes.
  std::string start(Index bytes) const { return part(0, std::min(bytes, size_)).read_text(); }

  // Passes on the whole content, in pieces small enough to stay in the cache.
  void stream(FunctionRef<void(std::string_view)> take) const {
    std::string piece;
    for (Index offset = 0; offset < size_; offset += std::ssize(piece)) {
      piece.resize(std::min(size_ - offset, Index{1} << 18));
      read(offset, piece.data(), std::ssize(piece));
      take(piece);
    }
  }

 private:
  InputFile() = default;

  std::shared_ptr<std::FILE> file_;
  const std::byte* memory_ = nullptr;
  Index start_ = 0;
  Index size_ = 0;
};

// Writes beside the target and then renames, so that a failure leaves no part of a file.
class OutputFile {
 public:
  explicit OutputFile(std::filesystem::path path) : path_{std::move(path)} {
    std::error_code fault;
    if (std::filesystem::exists(path_, fault) && !std::filesystem::is_regular_file(path_, fault))
      refuse("something that is not a regular file has that name");
    for (int attempt = 0; file_ == nullptr; ++attempt) {
      temporary_ = text(path_.string(), ".part", attempt);
      file_.reset(std::fopen(temporary_.c_str(), "wbxe"));
      if (file_ == nullptr && errno != EEXIST) refuse(last_system_error());
    }
  }

  ~OutputFile() {
    if (!temporary_.empty()) std::remove(temporary_.c_str());
  }
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;

  void write(std::string_view bytes) {
    if (!bytes.empty() && std::fwrite(bytes.data(), bytes.size(), 1, file_.get()) != 1)
      refuse(last_system_error());
  }

  // Whoever may read the file may also run it.
  void make_executable() {
    struct stat status {};
    const int descriptor = fileno(file_.get());
    if (fstat(descriptor, &status) != 0 ||
        fchmod(descriptor, status.st_mode | (status.st_mode & 0444U) >> 2) != 0)
      refuse(last_system_error());
  }

  // Ends the writing, and says where the file is until `commit`.
  const std::string& close() {
    if (file_ != nullptr && std::fclose(file_.release()) != 0) refuse(last_system_error());
    return temporary_;
  }

  void commit() {
    if (std::rename(close().c_str(), path_.c_str()) != 0) refuse(last_system_error());
    temporary_.clear();
  }

 private:
  [[noreturn]] void refuse(const std::string& reason) const {
    fail(Quoted{path_.string()}, ": cannot write the file: ", reason);
  }

  std::filesystem::path path_;
  std::string temporary_;
  File file_;
};

inline void write_file(const std::filesystem::path& path,
                       std::initializer_list<std::string_view> parts) {
  OutputFile file{path};
  for (const std::string_view part : parts) file.write(part);
  file.commit();
}

inline void make_folder(const std::filesystem::path& path) {
  std::error_code fault;
  std::filesystem::create_directories(path, fault);
  if (fault) fail(Quoted{path.string()}, ": cannot make the folder: ", fault.message());
}

// A struct of integers, as a file stores it.
template <class Record>
  requires std::has_unique_object_representations_v<Record>
std::string_view record_bytes(const Record& record) {
  return {reinterpret_cast<const char*>(&record), sizeof record};
}

}  // namespace tenon::detail
