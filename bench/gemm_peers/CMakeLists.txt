# tenon's product against OpenBLAS, oneDNN and Eigen, which CMAKE_PREFIX_PATH must lead to. Eigen and
# tenon's headers are compiled for this machine.
cmake_minimum_required(VERSION 3.25)
project(gemm_peers CXX)
find_package(Eigen3 REQUIRED NO_MODULE)
find_library(OPENBLAS openblas REQUIRED)
find_library(DNNL dnnl REQUIRED)
find_path(PEER_HEADERS dnnl.hpp REQUIRED)

add_executable(gemm_peers main.cpp)
target_compile_features(gemm_peers PRIVATE cxx_std_20)
target_compile_definitions(gemm_peers PRIVATE NDEBUG)
target_compile_options(gemm_peers PRIVATE -O2 -march=native)
target_include_directories(gemm_peers PRIVATE ../../include)
target_include_directories(gemm_peers SYSTEM PRIVATE ${PEER_HEADERS})
target_link_libraries(gemm_peers PRIVATE Eigen3::Eigen ${OPENBLAS} ${DNNL})
# The peers may need a newer libstdc++ than the compiler's, which lies beside them.
target_link_options(gemm_peers PRIVATE LINKER:--allow-shlib-undefined)
