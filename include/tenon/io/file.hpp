// Reading and writing whole files, with errors that say why.
#pragma once

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <span>
#include <system_error>
#include <tenon/core/buffer.hpp>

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

class InputFile {
 public:
  explicit InputFile(const std::filesystem::path& path) {
    std::error_code fault;
    size_ = static_cast<Index>(std::filesystem::file_size(path, fault));
    if (fault) fail("cannot read the file: ", fault.message());
    file_.reset(std::fopen(path.c_str(), "rbe"));
    if (file_ == nullptr) fail("cannot read the file: ", last_system_error());
  }

  Index size() const { return size_; }

  // Checked before the caller allocates for the bytes.
  void expect(Index offset, Index bytes) const {
    if (offset > size_ || bytes > size_ - offset) {
      fail("the file is cut short: expected ", bytes, " bytes at offset ", offset,
           ", but it has only ", size_);
    }
  }

  void read(Index offset, void* to, Index bytes) const {
    expect(offset, bytes);
    if (bytes == 0) return;
    if (std::fseek(file_.get(), offset, SEEK_SET) != 0 ||
        std::fread(to, bytes, 1, file_.get()) != 1) {
      fail("cannot read the file: ", last_system_error());
    }
  }

  Buffer read_all() const {
    Buffer content{size_};
    read(0, content.data(), size_);
    return content;
  }

 private:
  File file_;
  Index size_ = 0;
};

// Writes beside the target and then renames, so that a failure leaves no part of a file.
inline void write_file(const std::filesystem::path& path,
                       std::initializer_list<std::string_view> parts) {
  naming_file(path, [&] {
    std::error_code fault;
    if (std::filesystem::exists(path, fault) && !std::filesystem::is_regular_file(path, fault)) {
      fail("cannot write the file: something that is not a regular file has that name");
    }
    std::string temporary;
    File file;
    for (int attempt = 0; file == nullptr; ++attempt) {
      temporary = text(path.string(), ".part", attempt);
      file.reset(std::fopen(temporary.c_str(), "wbxe"));
      if (file == nullptr && errno != EEXIST) fail("cannot write the file: ", last_system_error());
    }
    bool written = true;
    for (const std::string_view part : parts) {
      written =
          written && (part.empty() || std::fwrite(part.data(), part.size(), 1, file.get()) == 1);
    }
    written = std::fclose(file.release()) == 0 && written;
    if (written && std::rename(temporary.c_str(), path.c_str()) == 0) return;
    const std::string reason = last_system_error();
    std::remove(temporary.c_str());
    fail("cannot write the file: ", reason);
  });
}

}  // namespace tenon::detail
