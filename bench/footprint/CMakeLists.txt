# The programs that footprint.py builds against an installed tenon, as a user would.
# CLASSIFIER is a model with one input, `image`, of shape IMAGE. SMALL is a 16-32-32-4 network.
cmake_minimum_required(VERSION 3.25)
project(footprint CXX)
find_package(tenon REQUIRED onnx program)
add_link_options(LINKER:--gc-sections)

tenon_compile_model(classifier MODEL ${CLASSIFIER} NAME Classifier SHAPES image=${IMAGE}
  THREADS 2 ISAS avx2)
add_executable(compiled compiled.cpp)
target_link_libraries(compiled PRIVATE classifier)

tenon_add_engine(classifier_engine CLASS ClassifierEngine MODELS ${CLASSIFIER} ISAS avx2)
add_executable(loading loading.cpp)
target_link_libraries(loading PRIVATE classifier_engine tenon::onnx)

add_executable(five_operators five_operators.cpp)
target_link_libraries(five_operators PRIVATE tenon::stock)

add_executable(against_session against_session.cpp)
target_link_libraries(against_session PRIVATE classifier classifier_engine tenon::onnx)

tenon_compile_model(small MODEL ${SMALL} NAME Small)
add_executable(count_allocations count_allocations.cpp ../../tests/support/allocations.cpp)
target_link_libraries(count_allocations PRIVATE small)

# PEER is a conda environment with onnxruntime-cpp.
if(PEER)
  add_executable(against_peer against_peer.cpp)
  target_include_directories(against_peer SYSTEM PRIVATE ${PEER}/include/onnxruntime/core/session)
  target_link_libraries(against_peer PRIVATE small ${PEER}/lib/libonnxruntime.so)
  # The peer needs a newer libstdc++ than the compiler's, which lies beside it.
  target_link_options(against_peer PRIVATE LINKER:--allow-shlib-undefined)
endif()
