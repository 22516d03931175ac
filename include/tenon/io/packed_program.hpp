// A runner with a model appended. docs/packing.md gives the format.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <tenon/core/checksum.hpp>
#include <tenon/io/onnx_source.hpp>

namespace tenon::detail {

// Packing sets the last character to '1', so that a truncated program, which has lost its footer,
// can still tell that it was packed. `volatile` keeps the compiler from copying the text, so it
// occurs exactly once in a runner's file.
inline volatile char runner_stamp[] = "This tenon runner reads format 1. Packed: 0";

inline std::string read_runner_stamp() {
  std::string stamp(sizeof runner_stamp - 1, ' ');
  for (std::size_t i = 0; i < stamp.size(); ++i) stamp[i] = runner_stamp[i];
  return stamp;
}

// The position of the stamp's last character in a program, or `npos`.
inline std::size_t find_packed_flag(std::string_view program) {
  const std::string stamp = read_runner_stamp();
  const std::size_t at = program.find(stamp.data(), 0, stamp.size() - 1);
  return at == std::string_view::npos || program.size() - at < stamp.size() ? std::string_view::npos
                                                                            : at + stamp.size() - 1;
}

// What is packed, apart from the runner.
struct Payload {
  InputFile model;
  std::map<std::string, InputFile> data{};  // by the path that the model gives
  std::vector<std::string> settings{};      // KEY=VALUE

  Graph load(const ConfigOptions& config) const {
    return load_onnx_from(
        model,
        [&](const std::filesystem::path& name) {
          const auto found = data.find(utf8_of(name));
          if (found == data.end()) fail("the packed program does not hold this file");
          return found->second;
        },
        config);
  }
};

class PackedProgram {
 public:
  static constexpr Index version = 1;

  static bool has_footer(const InputFile& file) {
    if (file.size() < footer_bytes) return false;
    return read_footer(file).magic == Footer{}.magic;
  }

  static FileKind file_kind() { return {"a packed program", has_footer}; }

  // Verifies the whole file.
  explicit PackedProgram(const InputFile& file) : runner_{file}, payload_{file} {
    if (!has_footer(file)) {
      fail("the packed program is truncated or damaged: its footer is not at the end of its ",
           file.size(), " bytes. Copy or pack it again, and do not strip it afterwards");
    }
    const Footer footer = read_footer(file);
    if (footer.version > version) {
      fail("the packed program has the newer format version ", footer.version,
           "; this tenon reads version ", version);
    }
    Checksum checksum;
    file.part(0, file.size() - unsummed_bytes).stream([&](auto piece) { checksum.add(piece); });
    if (footer.version < version || checksum.value() != footer.checksum)
      fail("the packed program is damaged: its checksum does not match its content");
    runner_ = file.part(0, footer.runner_bytes);
    read_sections(file.part(runner_.size(), file.size() - footer_bytes - runner_.size()));
  }

  const InputFile& runner() const { return runner_; }
  const Payload& payload() const { return payload_; }

  // `runner` is a program without a payload.
  static void write(std::string runner, const Payload& payload, OutputFile& file) {
    const std::size_t flag = find_packed_flag(runner);
    if (flag == std::string_view::npos) {
      fail(
          "the runner must be a program whose main calls tenon::run_program, and that reads "
          "format version ",
          version);
    }
    if (runner.starts_with("\xcf\xfa\xed\xfe") || runner.starts_with("\xca\xfe\xba\xbe")) {
      fail(ErrorCode::unsupported,
           "macOS would not start a packed program, since packing breaks its signature; use "
           "`tenon compile`, or ship the model beside the program");
    }
    runner[flag] = '1';
    Checksum checksum;
    const auto add = [&](std::string_view bytes) {
      checksum.add(bytes);
      file.write(bytes);
    };
    const auto begin = [&](Kind kind, std::string_view name, Index bytes) {
      add(record_bytes(Section{kind, std::ssize(name), bytes}));
      add(name);
    };
    add(runner);
    begin(Kind::model, {}, payload.model.size());
    payload.model.stream(add);
    for (const auto& [name, data] : payload.data) {
      begin(Kind::data, name, data.size());
      data.stream(add);
    }
    for (const std::string& setting : payload.settings) begin(Kind::setting, setting, 0);
    Footer footer{std::ssize(runner)};
    checksum.add(record_bytes(footer.runner_bytes));
    footer.checksum = checksum.value();
    file.write(record_bytes(footer));
    file.make_executable();
  }

 private:
  enum class Kind : Index { model, data, setting };

  struct Section {
    Kind kind;
    Index name_bytes;
    Index content_bytes;
  };

  // Every later version must end in the same two fields.
  struct Footer {
    Index runner_bytes = 0;
    std::uint64_t checksum = 0;  // of all that comes before it
    Index version = PackedProgram::version;
    std::array<char, 8> magic{'t', 'e', 'n', 'o', 'n', 'p', 'a', 'k'};
  };

  static constexpr Index footer_bytes = sizeof(Footer);
  static constexpr Index unsummed_bytes = footer_bytes - Index{sizeof(Index)};

  static Footer read_footer(const InputFile& file) {
    Footer footer;
    file.read(file.size() - footer_bytes, &footer, footer_bytes);
    return footer;
  }

  void read_sections(const InputFile& sections) {
    payload_.model = sections.part(0, 0);
    Index offset = 0;
    const auto next = [&](Index bytes) {
      InputFile part = sections.part(offset, bytes);
      offset += bytes;
      return part;
    };
    while (offset < sections.size()) {
      Section section{};
      next(sizeof section).read(0, &section, sizeof section);
      const std::string name = next(section.name_bytes).read_text();
      const InputFile content = next(section.content_bytes);
      switch (section.kind) {
        case Kind::model: payload_.model = content; break;
        case Kind::data: payload_.data.emplace(name, content); break;
        case Kind::setting: payload_.settings.push_back(name); break;
        default: fail("the packed program is damaged: a section is of no known kind");
      }
    }
  }

  InputFile runner_;
  Payload payload_;
};

}  // namespace tenon::detail
