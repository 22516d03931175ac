tenon_add_engine(swish_engine CLASS SwishEngine HEADERS swish.hpp OPS example::Swish)

# The same engine with the option fixed, and so without the code of the other variant.
tenon_add_engine(hard_swish_engine CLASS HardSwishEngine HEADERS swish.hpp OPS example::Swish
  PINS example::swish_gate=example::Gate::hard)

add_executable(custom_kernel main.cpp)
target_link_libraries(custom_kernel PRIVATE swish_engine hard_swish_engine)
