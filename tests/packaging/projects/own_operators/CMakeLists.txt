# A user's operators in a model-sized engine and in a compiled model. test_package.py adds the
# headers from the examples, and the model.
cmake_minimum_required(VERSION 3.25)
project(own_operators CXX)
find_package(tenon REQUIRED cli)

tenon_add_engine(sized CLASS Sized MODELS model.onnx
  HEADERS silu.hpp swish.hpp OPS example::Silu example::Swish)
tenon_compile_model(net MODEL model.onnx NAME Net GENERATOR sized_generator
  HEADERS silu.hpp swish.hpp OPTIONS example.swish_gate=hard)
add_executable(app main.cpp)
target_link_libraries(app PRIVATE sized net tenon::onnx)
