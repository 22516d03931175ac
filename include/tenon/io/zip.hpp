// Reads zip archives, with the 64-bit extensions, whose members are stored or deflated.
#pragma once

#include <zlib.h>

#include <tenon/core/file.hpp>
#include <tenon/io/file_kind.hpp>
#include <vector>

namespace tenon::detail {

inline Buffer inflated(const InputFile& packed, Index bytes) {
  constexpr Index best_ratio = 1032;  // that deflate can reach
  if (bytes / best_ratio > packed.size())
    fail("it is damaged: ", packed.size(), " bytes cannot inflate to ", bytes);
  Buffer content{bytes};
  z_stream stream{};
  if (inflateInit2(&stream, -MAX_WBITS) != Z_OK) fail("out of memory");
  const std::unique_ptr<z_stream, int (*)(z_stream*)> closer{&stream, inflateEnd};
  stream.next_out = content.as<Bytef>();
  int status = Z_OK;
  packed.stream([&](std::string_view piece) {
    stream.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(piece.data()));
    stream.avail_in = piece.size();
    // One piece inflates to far less than this.
    stream.avail_out = std::min<Index>(content.as<Bytef>() + bytes - stream.next_out, INT32_MAX);
    if (status == Z_OK) status = inflate(&stream, Z_NO_FLUSH);
  });
  if (status != Z_STREAM_END || stream.next_out != content.as<Bytef>() + bytes)
    fail("it is damaged: it does not inflate to its stated ", bytes, " bytes");
  return content;
}

struct ZipMember {
  static constexpr Index stored = 0;
  static constexpr Index deflated = 8;

  Buffer extract() const {
    if (method != stored && method != deflated)
      fail("expected it stored or deflated, found compression method ", method);
    Buffer content = method == stored ? packed.read_all() : inflated(packed, bytes);
    if (std::cmp_not_equal(crc32_z(0, content.as<Bytef>(), content.size()), crc))
      fail("it is damaged or encrypted: its checksum does not match its content");
    return content;
  }

  std::string name;
  InputFile packed;
  Index method;
  Index bytes;
  Index crc;
};

// A little-endian field of a record.
inline Index zip_number(const InputFile& file, Index offset, Index width) {
  Index number = 0;
  file.read(offset, &number, width);
  if (number < 0) fail("the archive is damaged: a size is out of range");
  return number;
}

// The record that starts at `offset`, with all that follows it.
inline InputFile zip_record(const InputFile& file, Index offset, std::string_view signature) {
  file.expect(offset, 0);
  InputFile record = file.part(offset, file.size() - offset);
  if (record.start(4) != signature) fail("the archive is damaged at offset ", offset);
  return record;
}

// The central directory, which a record at the end points to.
inline InputFile zip_directory(const InputFile& file) {
  constexpr Index end_bytes = 22;
  constexpr Index locator_bytes = 20;
  const Index searched = std::min(file.size(), end_bytes + UINT16_MAX);
  const std::size_t found = file.part(file.size() - searched, searched).read_text().rfind("PK\5\6");
  if (found == std::string::npos) {
    const std::string start = file.start(64);
    const std::string_view kind =
        start.starts_with("PK") ? "it is truncated" : guess_file_kind(start);
    fail("expected a zip archive, but ", kind.empty() ? "it is in another format" : kind);
  }
  const Index end = file.size() - searched + static_cast<Index>(found);
  if (end < locator_bytes || file.part(end - locator_bytes, 4).read_text() != "PK\6\7")
    return file.part(zip_number(file, end + 16, 4), zip_number(file, end + 12, 4));
  const InputFile wide = zip_record(file, zip_number(file, end - locator_bytes + 8, 8), "PK\6\6");
  return file.part(zip_number(wide, 48, 8), zip_number(wide, 40, 8));
}

// Each number that did not fit in 32 bits is in the extra field with tag 1, in this order.
inline void widen_zip_numbers(const InputFile& extras, std::initializer_list<Index*> numbers) {
  for (Index at = 0; at + 4 <= extras.size(); at += 4 + zip_number(extras, at + 2, 2)) {
    if (zip_number(extras, at, 2) != 1) continue;
    Index next = at + 4;
    for (Index* number : numbers) {
      if (*number == UINT32_MAX) *number = zip_number(extras, std::exchange(next, next + 8), 8);
    }
  }
}

inline std::vector<ZipMember> list_zip(const InputFile& file) {
  constexpr Index entry_bytes = 46;
  constexpr Index local_bytes = 30;
  const InputFile directory = zip_directory(file);
  std::vector<ZipMember> members;
  for (Index at = 0; at < directory.size();) {
    const InputFile entry = zip_record(directory, at, "PK\1\2");
    const InputFile name = entry.part(entry_bytes, zip_number(entry, 28, 2));
    const InputFile extras = entry.part(entry_bytes + name.size(), zip_number(entry, 30, 2));
    Index packed_bytes = zip_number(entry, 20, 4);
    Index bytes = zip_number(entry, 24, 4);
    Index offset = zip_number(entry, 42, 4);
    widen_zip_numbers(extras, {&bytes, &packed_bytes, &offset});
    const InputFile local = zip_record(file, offset, "PK\3\4");
    const Index skipped = local_bytes + zip_number(local, 26, 2) + zip_number(local, 28, 2);
    members.push_back({name.read_text(), local.part(skipped, packed_bytes),
                       zip_number(entry, 10, 2), bytes, zip_number(entry, 16, 4)});
    at += entry_bytes + name.size() + extras.size() + zip_number(entry, 32, 2);
  }
  return members;
}

}  // namespace tenon::detail
