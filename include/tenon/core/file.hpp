// Reading files, with errors that say why.
#pragma once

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
#include <tenon/platform/files.hpp>
#include <tenon/platform/memory.hpp>
#include <vector>

namespace tenon::detail {

// A path as messages show it.
inline std::string quoted_path(const std::filesystem::path& path) {
  return text(Quoted{utf8_of(path)});
}

// Runs `work`, and puts the path in front of any error.
template <class Work>
auto naming_file(const std::filesystem::path& path, const Work& work) {
  try {
    return work();
  } catch (...) {
    rethrow_in(quoted_path(path));
  }
}

// Records each file that this thread opens during the object's life, so that `OutputFile` can
// refuse to write over any of them, under whatever name.
class FilesRead {
 public:
  FilesRead() = default;
  ~FilesRead() { current_ = outer_; }
  FilesRead(const FilesRead&) = delete;
  FilesRead& operator=(const FilesRead&) = delete;

  static void add(const std::filesystem::path& path) {
    if (current_ != nullptr) current_->files_.push_back(file_identity(path));
  }

  // Forgets a file, so that a command may replace the file that it has read.
  static void remove(const std::filesystem::path& path) {
    if (current_ != nullptr) std::erase(current_->files_, file_identity(path));
  }

  static bool contains(const std::filesystem::path& path) {
    return current_ != nullptr &&
           std::count(current_->files_.begin(), current_->files_.end(), file_identity(path)) > 0;
  }

 private:
  static inline constinit thread_local FilesRead* current_ = nullptr;

  FilesRead* outer_ = std::exchange(current_, this);
  std::vector<FileIdentity> files_;
};

// A file, a part of one, or bytes in memory. Copies share a position, so use them from one thread.
class InputFile {
 public:
  explicit InputFile(const std::filesystem::path& path) {
    std::error_code fault;
    size_ = file_bytes(path, fault);
    if (!fault) file_ = open_to_read(path, fault);
    if (fault) fail(ErrorCode::file, "cannot read the file: ", fault.message());
    FilesRead::add(path);
  }

  // A pipe can be read only once, so all of it is read now.
  static InputFile file_or_pipe(const std::filesystem::path& path) {
    std::error_code fault;
    if (!std::filesystem::is_fifo(path, fault)) return InputFile{path};
    const File pipe = open_to_read(path, fault);
    if (fault) fail(ErrorCode::file, "cannot read the pipe: ", fault.message());
    const auto content = std::make_shared<std::string>();
    for (std::string piece(1 << 16, '\0'); std::feof(pipe.get()) == 0;) {
      content->append(piece.data(), std::fread(piece.data(), 1, piece.size(), pipe.get()));
      if (std::ferror(pipe.get()) != 0)
        fail(ErrorCode::file, "cannot read the pipe: ", last_error().message());
      if (content->size() > INT32_MAX) fail("expected at most 2 GB from a pipe, found more");
    }
    InputFile file = in_memory(std::as_bytes(std::span{*content}));
    file.piped_ = content;
    return file;
  }

  // The bytes are borrowed.
  static InputFile in_memory(std::span<const std::byte> bytes) {
    InputFile file;
    file.memory_ = bytes.data();
    file.size_ = std::ssize(bytes);
    return file;
  }

  Index size() const { return size_; }
  bool is_piped() const { return piped_ != nullptr; }

  // A copy on which `map` is allowed.
  InputFile mappable() const {
    InputFile result = *this;
    result.is_mappable_ = true;
    return result;
  }

  // Fails unless the range is inside the file. Call it before allocating memory for those bytes.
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
    } else if (!seek(file_.get(), start_ + offset) || !read_fully(file_.get(), to, bytes)) {
      fail(ErrorCode::file, "cannot read the file: ",
           std::feof(file_.get()) != 0 ? "it has become shorter" : last_error().message());
    }
  }

  // Maps the bytes into memory, so that only the pages that are read take space. Null if the file
  // is not `mappable`, if the system refuses, or if the bytes would not be aligned to `alignment`.
  std::shared_ptr<const void> map(Index offset, Index bytes, Index alignment) const {
    expect(offset, bytes);
    if (!is_mappable_ || file_ == nullptr || (start_ + offset) % alignment != 0) return nullptr;
    return map_file(file_.get(), start_ + offset, bytes);
  }

  Buffer read_all() const {
    Buffer content{size_};
    read(0, content.data(), size_);
    return content;
  }

  std::string read_text() const {
    if (size_ > PTRDIFF_MAX) throw std::bad_alloc{};
    std::string content(size_, '\0');
    read(0, content.data(), size_);
    return content;
  }

  // The first `bytes` bytes, or the whole file if it is shorter.
  std::string start(Index bytes) const { return part(0, std::min(bytes, size_)).read_text(); }

  // Calls `take` with the whole content, in pieces small enough to stay in the cache.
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
  std::shared_ptr<const std::string> piped_;
  const std::byte* memory_ = nullptr;
  Index start_ = 0;
  Index size_ = 0;
  bool is_mappable_ = false;
};

// A struct of integers, as a file stores it.
template <class Record>
  requires std::has_unique_object_representations_v<Record>
std::string_view record_bytes(const Record& record) {
  return {reinterpret_cast<const char*>(&record), sizeof record};
}

}  // namespace tenon::detail
