find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)

add_executable(tenon
  bench.cpp catalog.cpp inputs.cpp inspect.cpp main.cpp run.cpp setup.cpp test.cpp
  tracers.cpp)
target_link_libraries(tenon PRIVATE
  tenon::stock tenon::onnx CLI11::CLI11 fmt::fmt-header-only nlohmann_json::nlohmann_json)
