# Per-ISA translation units, and the libraries of the compute routines that are not templates.

# The instruction sets to use where none are requested, and their mask as core/build.hpp defines it.
function(_tenon_choose_isas isas_result mask_result)
  if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$")
    set(native sse2 avx2 avx512)
  elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64|ARM64)$")
    set(native neon)
  else()
    set(native portable)
  endif()
  set(requested ${ARGN})
  if(NOT requested)
    set(requested ${TENON_ISAS})
  endif()
  if(NOT requested)
    set(requested ${native})
  endif()
  list(TRANSFORM requested REPLACE "^native$" "${native}")
  list(GET native 0 baseline)
  list(TRANSFORM requested REPLACE "^baseline$" ${baseline})
  set(isas "")
  set(mask 0)
  foreach(isa IN LISTS requested)
    if(NOT isa IN_LIST native AND NOT isa STREQUAL "portable")
      message(FATAL_ERROR
        "tenon: expected instruction sets from '${native}', 'native', 'baseline' or 'portable', "
        "found '${isa}'")
    endif()
    _tenon_isa_bit(bit ${isa})
    math(EXPR mask "${mask} | ${bit}")
    list(APPEND isas ${isa})
  endforeach()
  list(REMOVE_DUPLICATES isas)
  set(${isas_result} ${isas} PARENT_SCOPE)
  set(${mask_result} ${mask} PARENT_SCOPE)
endfunction()

function(_tenon_isa_bit result isa)
  set(order auto sse2 avx2 avx512 neon portable)
  list(FIND order ${isa} position)
  math(EXPR bit "1 << ${position}")
  set(${result} ${bit} PARENT_SCOPE)
endfunction()

function(_tenon_add_unit target path content)
  _tenon_generate(${path} "${content}")
  target_sources(${target} PRIVATE ${path})
endfunction()

# Compiles `content` once per instruction set. It must define nothing but inline functions: all that
# comes out is the routines that they resolve (see compute/simd/dispatch.hpp).
function(_tenon_add_isa_units target stem content)
  set(flags_avx2 -mavx2 -mfma)
  set(flags_avx512 -mavx2 -mfma -mavx512f -mavx512cd -mavx512dq -mavx512bw)
  set(flags_portable -Wno-psabi)
  # Without inlining, helpers would be emitted under names that baseline code shares. Without
  # contraction, a sum rounds alike in every tile shape.
  set(flags -O2 -fno-lto -ffp-contract=off)
  if(CMAKE_CXX_COMPILER_ID MATCHES Clang)
    # Clang's `flatten` inlines only the calls that a routine makes itself.
    list(APPEND flags -mllvm -inline-threshold=100000)
  endif()
  foreach(isa IN LISTS ARGN)
    _tenon_isa_bit(bit ${isa})
    set(path ${stem}.${isa}.cpp)
    _tenon_add_unit(${target} ${path} "#define TENON_VECTOR_ISA ${bit}\n${content}")
    set_source_files_properties(${path} PROPERTIES
      COMPILE_OPTIONS "${flags};${flags_${isa}}" SKIP_UNITY_BUILD_INCLUSION ON)
  endforeach()
endfunction()

# A library that is built only if something links it, and whose unused functions the linker can drop.
function(_tenon_add_library name)
  add_library(${name} STATIC EXCLUDE_FROM_ALL)
  # A plug-in can hold it too. With no build type, kernels would otherwise not be optimised.
  set_target_properties(${name} PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_SCAN_FOR_MODULES OFF)
  target_compile_options(${name} PRIVATE
    -ffunction-sections -fdata-sections -fno-semantic-interposition $<$<CONFIG:>:-O2>)
endfunction()

# The libraries of these groups of routines, or of ALL. Engines with the same instruction sets share
# them. Words that name no group are ignored.
function(_tenon_routines_libraries result mask isas)
  set(basic movement/strided_walk movement/strided_copy movement/vector_cast simd/peak)
  set(eigen gemm/eigen_gemm)
  set(products gemm/gemm gemm/fip)
  set(convolutions conv/convolution conv/winograd)
  set(attention attention/attention attention/grouped_attention)
  set(integers quantized/integer_gemm quantized/nbits_gemm)
  set(libraries "")
  # Each group comes after those that it calls, and links them.
  foreach(group basic eigen products convolutions attention integers)
    set(name routines_${mask}_${group})
    if(group STREQUAL "basic" OR group IN_LIST ARGN OR ALL IN_LIST ARGN)
      list(APPEND libraries tenon::${name})
    endif()
    if(TARGET tenon::${name})
      continue()
    endif()
    _tenon_add_library(tenon_${name})
    add_library(tenon::${name} ALIAS tenon_${name})
    list(TRANSFORM ${group} REPLACE "^(.+)$" "tenon/compute/\\1.ipp")
    _tenon_include_lines(includes ${${group}})
    set(stem ${CMAKE_CURRENT_BINARY_DIR}/generated/tenon_routines_${mask}/${group})
    _tenon_add_unit(tenon_${name} ${stem}.cpp "${includes}")
    if(NOT group STREQUAL "eigen")
      _tenon_add_isa_units(tenon_${name} ${stem} "${includes}" ${isas})
    endif()
    if(group STREQUAL "basic")
      target_link_libraries(tenon_${name} PUBLIC tenon::headers)
      target_compile_definitions(tenon_${name} PUBLIC TENON_LINKED_ISAS=${mask})
      # CMake then refuses a target that links engines with different instruction sets.
      set_target_properties(tenon_${name} PROPERTIES
        INTERFACE_TENON_ISAS ${mask} COMPATIBLE_INTERFACE_STRING TENON_ISAS)
    elseif(group MATCHES "eigen|products")
      target_link_libraries(tenon_${name} PUBLIC tenon::routines_${mask}_basic)
    else()
      target_link_libraries(tenon_${name} PUBLIC tenon::routines_${mask}_products)
    endif()
  endforeach()
  set(${result} ${libraries} PARENT_SCOPE)
endfunction()
