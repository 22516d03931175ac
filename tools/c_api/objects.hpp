// The objects that the C header leaves opaque.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "../compat/session_request.hpp"
#include "entry.hpp"

struct OrtMemoryInfo {
  OrtAllocatorType allocator = OrtDeviceAllocator;
  OrtMemType memory = OrtMemTypeDefault;
  int id = 0;
};

// An optional is stored as its item, or as an undefined tensor if it is empty.
struct OrtValue {
  tenon::Tensor tensor;
};

struct OrtTensorTypeAndShapeInfo {
  ONNXTensorElementDataType element = ONNX_TENSOR_ELEMENT_DATA_TYPE_UNDEFINED;
  std::vector<tenon::Dimension> dimensions{};
  bool has_shape = true;
};

struct OrtSequenceTypeInfo {
  tenon::ValueInfo item;
};

struct OrtOptionalTypeInfo {
  tenon::ValueInfo item;
};

struct OrtMapTypeInfo {
  tenon::DataType type;
};

// Each `CastTypeInfoTo...` entry returns a pointer to one of the members.
struct OrtTypeInfo {
  explicit OrtTypeInfo(const tenon::ValueInfo& value);

  ONNXType kind;
  OrtTensorTypeAndShapeInfo tensor;
  OrtSequenceTypeInfo sequence;
  OrtOptionalTypeInfo optional;
  OrtMapTypeInfo map;
};

struct OrtThreadingOptions {
  int threads = 0;
  bool spins = true;
  bool flushes_denormals = false;
};

// For sessions without threads of their own.
struct SharedThreads {
  std::shared_ptr<tenon::Executor> executor;
  bool flushes_denormals;
};

struct OrtEnv {
  std::shared_ptr<const SharedThreads> threads;
};

struct OrtSessionOptions {
  tenon::compat::SessionRequest request;
  bool has_own_threads = true;
};

struct OrtRunOptions {
  tenon::CancelFlag terminate = false;
  std::string tag;
  int severity = -1;
  int verbosity = 0;
};

struct OrtModelMetadata : tenon::compat::Metadata {};

struct OrtSession {
  OrtModelMetadata metadata;
  std::shared_ptr<const tenon::compat::ClientSession> session;
};

namespace tenon::c_api {

KernelTable engine_table();
std::vector<ProviderKind> engine_providers();

const OrtMemoryInfo& host_memory();

// Memory that the client frees, unless the call fails before `release`.
template <class T>
auto allocate(OrtAllocator& allocator, std::size_t count) {
  const auto free = [&allocator](T* memory) {
    allocator.Free(&allocator, static_cast<void*>(memory));
  };
  void* memory = allocator.Alloc(
      &allocator,
      std::max<std::size_t>(count * sizeof(T), 1));  // NOLINT(bugprone-sizeof-expression)
  if (memory == nullptr) throw std::bad_alloc{};
  return std::unique_ptr<T[], decltype(free)>{static_cast<T*>(memory), free};
}

inline auto copy_text(OrtAllocator& allocator, std::string_view text) {
  auto copy = allocate<char>(allocator, text.size() + 1);
  *std::copy(text.begin(), text.end(), copy.get()) = '\0';
  return copy;
}

// ONNX and the C API number the types alike only up to float4e2m1.
ONNXTensorElementDataType ort_type(DataType type);
ElementType own_type(ONNXTensorElementDataType type);

ONNXType kind_of(DataType type);

// Throws if the value is a sequence, a map or an empty optional.
const Tensor& tensor_of(const OrtValue& value);

}  // namespace tenon::c_api
