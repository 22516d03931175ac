// The file in which providers keep what they compile.
//
// Version 1, little-endian: a `Header`, then for each program an `Entry` and its bytes. A file of
// another version or identity is stale and is written anew, so none is ever migrated.
#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <tenon/core/checksum.hpp>
#include <tenon/core/output_file.hpp>

namespace tenon {

// A file in which providers keep what they compile, for later sessions. Any thread may use it.
// Until it is opened, it finds and keeps nothing.
class ProgramCache {
 public:
  // Opens the cache, and starts it afresh if it was written under another `identity`. Throws if the
  // path holds another kind of file, or holds no valid cache and cannot be written. Later failures
  // to write only go to `warn`, since they may come in the middle of a run.
  void open(std::filesystem::path path, std::uint64_t identity,
            std::function<void(std::string_view)> warn = {}) {
    path_ = std::move(path);
    header_.identity = identity;
    warn_ = std::move(warn);
    if (!read_index()) write();
  }

  bool is_open() const { return !path_.empty(); }

  // The program stored under `key`, or nothing if it is absent or damaged.
  std::optional<std::string> find(std::string_view key) const {
    const std::lock_guard lock{mutex_};
    if (const auto added = added_.find(checksum(key)); added != added_.end()) return added->second;
    const auto found = stored_.find(checksum(key));
    if (found == stored_.end()) return {};
    try {
      std::string program = found->second.bytes.read_text();
      if (checksum(program) == found->second.entry.checksum) return program;
    } catch (const Error&) {
      return {};
    }
    return {};
  }

  // Stores a program under `key`. It reaches the file at the next `save`.
  void add(std::string_view key, std::string program) {
    const std::lock_guard lock{mutex_};
    if (!is_open()) return;
    stored_.erase(checksum(key));
    added_[checksum(key)] = std::move(program);
  }

  // Writes the programs that have been added to the file.
  void save() {
    const std::lock_guard lock{mutex_};
    if (added_.empty()) return;
    try {
      write();
    } catch (const Error& fault) {
      if (warn_) warn_(fault.what());
    }
    added_.clear();
    read_index();
  }

 private:
  struct Header {
    std::array<char, 8> magic{'T', 'E', 'N', 'O', 'N', 'C', 'T', 'X'};
    std::uint64_t version = 1;
    std::uint64_t identity = 0;

    bool operator==(const Header&) const = default;
  };

  struct Entry {
    std::uint64_t key;
    std::uint64_t checksum;
    Index size;
  };

  struct Stored {
    Entry entry;
    detail::InputFile bytes;
  };

  static std::uint64_t checksum(std::string_view bytes) {
    detail::Checksum sum;
    sum.add(bytes);
    return sum.value();
  }

  bool read_index() {
    stored_.clear();
    try {
      const detail::InputFile file{path_};
      Header header;
      file.read(0, &header, sizeof header);
      if (header != header_) return false;
      for (Index at = sizeof header; at < file.size();) {
        Entry entry{};
        file.read(at, &entry, sizeof entry);
        at += sizeof entry;
        stored_.insert({entry.key, {entry, file.part(at, entry.size)}});
        at += entry.size;
      }
      return true;
    } catch (const Error&) {
      stored_.clear();
      return false;
    }
  }

  void write() const {
    detail::FilesRead::remove(path_);
    detail::OutputFile file{
        path_, detail::FileKind::starting_with("a program cache",
                                               {header_.magic.data(), header_.magic.size()})};
    file.write(detail::record_bytes(header_));
    for (const auto& [key, stored] : stored_) {
      file.write(detail::record_bytes(stored.entry));
      stored.bytes.stream([&](std::string_view piece) { file.write(piece); });
    }
    for (const auto& [key, program] : added_) {
      file.write(detail::record_bytes(Entry{key, checksum(program), std::ssize(program)}));
      file.write(program);
    }
    file.commit();
  }

  std::filesystem::path path_;
  Header header_;
  std::function<void(std::string_view)> warn_;
  mutable std::mutex mutex_;
  std::map<std::uint64_t, Stored> stored_;
  std::map<std::uint64_t, std::string> added_;
};

}  // namespace tenon
