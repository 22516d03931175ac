# The functions that tenon's own build and an installed package both have.
foreach(module OperatorList Routines EnginePart Generator Providers AddEngine AddPlugin AddCLibrary
               CompileModel Protobuf Libraries)
  include(${CMAKE_CURRENT_LIST_DIR}/${module}.cmake)
endforeach()
