#pragma once

#include <tenon/core/file.hpp>
#include <tenon/platform/shared_library.hpp>
#include <tenon/runtime/plugin.hpp>

namespace tenon {

namespace detail {

// Reads the release from the file's bytes, so that no code of an incompatible library runs.
inline void check_plugin(std::string_view bytes) {
  if (!is_whole_library(bytes))
    fail(ErrorCode::file,
         "expected a shared library for this machine, but it is another kind of file or is "
         "truncated");
  const std::string_view ours = plugin_release();
  const std::string_view label = ours.substr(0, ours.find(':') + 2);
  const std::size_t start = bytes.find(label);
  if (start == std::string_view::npos)
    fail(ErrorCode::file, "expected a plug-in from tenon_add_plugin, found another library");
  const std::string_view theirs =
      bytes.substr(start, std::min<std::size_t>(bytes.find('\0', start) - start, 200));
  if (theirs != ours)
    fail(ErrorCode::unsupported, "the plug-in was built for tenon ",
         printable(theirs.substr(label.size())), ", but this is ", ours.substr(label.size()),
         "; build it again");
}

}  // namespace detail

// NOLINTNEXTLINE(misc-definitions-in-headers): only tenon::plugins includes this file
Plugin load_plugin(const std::string& file) {
  const std::filesystem::path path = detail::path_from_utf8(file);
  return detail::naming_file(path, [&] {
    detail::check_plugin(detail::InputFile{path}.read_text());
    // A bare name would be looked for on the library path.
    void* library = detail::load_library(std::filesystem::absolute(path));
    if (library == nullptr)
      fail(ErrorCode::file, "cannot load the plug-in: ", printable(detail::why_not_loaded()));
    auto* describe = reinterpret_cast<detail::DescribePlugin*>(
        detail::find_symbol(library, "tenon_describe_plugin"));
    if (describe == nullptr)
      fail(ErrorCode::file, "expected a plug-in from tenon_add_plugin, found another library");
    Plugin plugin{file};
    if (!describe(&detail::Budget::own_slot, &plugin))
      fail("another copy of tenon in this process has loaded the plug-in");
    return plugin;
  });
}

}  // namespace tenon
