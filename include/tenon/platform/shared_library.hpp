#pragma once

#include <dlfcn.h>

namespace tenon::detail {

// Null if it cannot be loaded. It is never closed, since drivers keep threads of their own.
inline void* load_library(const char* name) { return dlopen(name, RTLD_NOW | RTLD_LOCAL); }

// Null if the library lacks it.
inline void* find_symbol(void* library, const char* name) { return dlsym(library, name); }

}  // namespace tenon::detail
