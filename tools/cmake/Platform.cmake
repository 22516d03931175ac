# The flags that code with tenon's headers cannot do without on some platforms.
if(EMSCRIPTEN)
  # By default Emscripten aborts at a throw, has a heap of 16 MB, and overruns its 64 KB stack silently.
  set(TENON_STACK_SIZE 1MB CACHE STRING "The stack of each thread of a WebAssembly program")
  target_link_options(tenon_headers INTERFACE -sALLOW_MEMORY_GROWTH -sSTACK_SIZE=${TENON_STACK_SIZE})
  if(NOT CMAKE_CXX_FLAGS MATCHES "-f(ignore-)?exceptions")
    target_compile_options(tenon_headers INTERFACE -fwasm-exceptions)
    target_link_options(tenon_headers INTERFACE -fwasm-exceptions)
  endif()
elseif(MINGW)
  # Each instance of a template is a section, and a plain object file holds only 32,767.
  target_compile_options(tenon_headers INTERFACE -Wa,-mbig-obj)
endif()
