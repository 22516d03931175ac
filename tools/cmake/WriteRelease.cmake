# Writes the unit that says which plug-ins a build can load. Commits share a version number, so it
# also holds a digest of the headers whose types pass between a plug-in and its host.
set(digests "")
foreach(header IN LISTS HEADERS)
  file(SHA256 ${header} digest)
  string(APPEND digests ${digest})
endforeach()
string(SHA256 digest ${digests})
string(SUBSTRING ${digest} 0 12 digest)
file(WRITE ${OUTPUT} "#include <tenon/runtime/plugin.hpp>

#define TENON_SPELL_TOKENS(tokens) #tokens
#define TENON_SPELL(tokens) TENON_SPELL_TOKENS(tokens)

const char* tenon::detail::plugin_release() {
  return \"tenon release: ${VERSION}+${digest}\"
#if TENON_MAX_RANK != 12
      \" with TENON_MAX_RANK=\" TENON_SPELL(TENON_MAX_RANK)
#endif
#ifdef _LIBCPP_VERSION
      \" with libc++\"
#elif defined(_GLIBCXX_DEBUG)
      \" with _GLIBCXX_DEBUG\"
#elif !_GLIBCXX_USE_CXX11_ABI
      \" with the old ABI of libstdc++\"
#endif
      ;
}
")
