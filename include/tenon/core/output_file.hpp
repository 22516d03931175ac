// Writes files without overwriting an unrelated file or leaving a partial one.
#pragma once

#include <array>
#include <atomic>
#include <functional>
#include <tenon/core/file.hpp>

namespace tenon::detail {

// A kind of output file. `includes` tells whether an existing file is of that kind.
struct FileKind {
  std::string_view name;  // as in "a .npy file"
  std::function<bool(const InputFile&)> includes;

  static FileKind starting_with(std::string_view name, std::string_view start) {
    return {name,
            [start](const InputFile& file) { return file.start(std::ssize(start)) == start; }};
  }
};

// Writes a temporary file beside the target and then renames it, so a failure leaves no partial
// file.
class OutputFile {
 public:
  // The rule for all that tenon writes: it replaces only an empty file or one of the same kind, and
  // never one among the `FilesRead`. Call this before long work, so that a refusal comes early.
  static void check_target(const std::filesystem::path& path, const FileKind& kind) {
    std::error_code ignored;
    if (!std::filesystem::exists(path, ignored)) return;
    naming_file(path, [&] {
      if (!std::filesystem::is_regular_file(path, ignored))
        fail(ErrorCode::file,
             "cannot write the file: something that is not a regular file has that name");
      if (FilesRead::contains(path))
        fail(ErrorCode::file,
             "this command reads the file, so it will not write over it; give another name");
      const FilesRead only_looking;
      if (const InputFile old{path}; old.size() > 0 && !kind.includes(old)) {
        fail(ErrorCode::file, "the file exists and is not ", kind.name,
             ", so it will not be replaced; give another name, or remove it first");
      }
    });
  }

  // Removes the temporary files. A handler calls this when a signal ends the program.
  static void remove_unfinished() noexcept {
    for (const std::atomic<Name>& name : unfinished_) {
      if (const Name path = name.load()) remove_file(path);
    }
  }

  // A file that is replaced keeps its permissions, and its owner where that is allowed.
  OutputFile(std::filesystem::path path, const FileKind& kind) : path_{std::move(path)} {
    check_target(path_, kind);
    for (int attempt = 0; file_ == nullptr; ++attempt) {
      std::filesystem::path name = path_;
      name += text(".part", process_id(), "-", attempt);
      temporary_ = std::make_unique<Temporary>(std::move(name));
      std::error_code fault;
      file_ = create_new_file(temporary_->path, path_, fault);
      if (fault && fault != std::errc::file_exists) refuse(fault);
    }
    temporary_->exists = true;
  }

  void write(std::string_view bytes) {
    if (!write_fully(file_.get(), bytes)) refuse(last_error());
  }

  // Whoever may read the file may also run it.
  void make_executable() {
    if (!let_readers_execute(file_.get())) refuse(last_error());
  }

  // Closes the file, and returns the temporary path that it has until `commit`.
  const std::filesystem::path& close() {
    if (file_ != nullptr && std::fclose(file_.release()) != 0) refuse(last_error());
    return temporary_->path;
  }

  void commit() {
    std::error_code fault;
    std::filesystem::rename(close(), path_, fault);
    if (fault) refuse(fault);
    temporary_->exists = false;
  }

 private:
  using Name = const std::filesystem::path::value_type*;

  // The path is listed in `unfinished_` before the file is created, so that a signal never finds a
  // file that is not listed.
  struct Temporary {
    explicit Temporary(std::filesystem::path name) : path{std::move(name)} {
      relist(nullptr, path.c_str());
    }
    ~Temporary() {
      if (exists) remove_file(path.c_str());
      relist(path.c_str(), nullptr);
    }
    Temporary(const Temporary&) = delete;
    Temporary& operator=(const Temporary&) = delete;

    static void relist(Name from, Name to) {
      for (std::atomic<Name>& name : unfinished_) {
        if (Name expected = from; name.compare_exchange_strong(expected, to)) return;
      }
    }

    std::filesystem::path path;
    bool exists = false;
  };

  [[noreturn]] void refuse(std::error_code fault) const {
    fail(ErrorCode::file, quoted_path(path_), ": cannot write the file: ", fault.message());
  }

  // No command writes more files than this at once.
  static inline std::array<std::atomic<Name>, 4> unfinished_{};

  std::filesystem::path path_;
  std::unique_ptr<Temporary> temporary_;
  File file_;
};

inline void write_file(const std::filesystem::path& path, const FileKind& kind,
                       std::initializer_list<std::string_view> parts) {
  OutputFile file{path, kind};
  for (const std::string_view part : parts) file.write(part);
  file.commit();
}

inline void make_folder(const std::filesystem::path& path) {
  std::error_code fault;
  std::filesystem::create_directories(path, fault);
  if (fault)
    fail(ErrorCode::file, quoted_path(path), ": cannot make the folder: ", fault.message());
}

}  // namespace tenon::detail
