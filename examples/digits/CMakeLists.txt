tenon_add_engine(digits_engine CLASS DigitsEngine OPS Conv Relu MaxPool Flatten Gemm Softmax)
add_executable(digits main.cpp)
target_link_libraries(digits PRIVATE digits_engine tenon::onnx)
