// A client of ONNX Runtime's C++ header. test_c_library.py writes its models, and runs it on tenon
// and, but for the suite "tenon", on ONNX Runtime.
#define DOCTEST_CONFIG_IMPLEMENT_WITH_MAIN
#include <doctest/doctest.h>
#include <onnxruntime_cxx_api.h>

#include <array>
#include <cmath>
#include <fstream>
#include <future>
#include <string>
#include <vector>

namespace {

using Dims = std::vector<std::int64_t>;
using Floats = std::vector<float>;
using Words = std::vector<std::string>;

template <class T>
Ort::Value over(std::vector<T>& values, const Dims& dims) {
  const auto host = Ort::MemoryInfo::CreateCpu(OrtArenaAllocator, OrtMemTypeDefault);
  return Ort::Value::CreateTensor(host, values.data(), values.size(), dims.data(), dims.size());
}

Floats floats(const Ort::Value& value) {
  const auto* first = value.GetTensorData<float>();
  return {first, first + value.GetTensorTypeAndShapeInfo().GetElementCount()};
}

Ort::Value run(Ort::Session& session, const Ort::Value& x, const Ort::RunOptions& options = {}) {
  const char* input = "x";
  const char* output = "y";
  return std::move(session.Run(options, &input, &x, 1, &output, 1)[0]);
}

template <class Call>
std::pair<OrtErrorCode, std::string> fault_of(const Call& call) {
  try {
    call();
  } catch (const Ort::Exception& fault) {
    return {fault.GetOrtErrorCode(), fault.what()};
  }
  return {ORT_OK, ""};
}

struct Client {
  Ort::Session open(const char* name) const { return {env, name, options}; }

  Ort::Env env{ORT_LOGGING_LEVEL_FATAL};
  Ort::SessionOptions options;
  Ort::AllocatorWithDefaultOptions allocator;
};

// y = x + w, where w is an overridable [1, 2].
TEST_CASE_FIXTURE(Client, "a session describes itself") {
  options.SetIntraOpNumThreads(2).SetGraphOptimizationLevel(ORT_ENABLE_ALL).DisableMemPattern();
  options.AddConfigEntry("session.use_env_allocators", "0");
  CHECK(options.Clone().GetConfigEntry("session.use_env_allocators") == "0");
  const Ort::Session session = open("add.onnx");
  CHECK(session.GetInputNames() == Words{"x"});
  CHECK(session.GetOutputNames() == Words{"y"});
  CHECK(std::string{session.GetOverridableInitializerNameAllocated(0, allocator).get()} == "w");
  const Ort::TypeInfo type = session.GetInputTypeInfo(0);
  const auto tensor = type.GetTensorTypeAndShapeInfo();
  CHECK(tensor.GetElementType() == ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT);
  CHECK(tensor.GetShape() == Dims{-1, 2});
  CHECK(std::string{tensor.GetSymbolicDimensions()[0]} == "n");
  CHECK(session.GetOutputTypeInfo(0).GetTensorTypeAndShapeInfo().GetShape() == Dims{-1, 2});

  const Ort::ModelMetadata about = session.GetModelMetadata();
  CHECK(std::string{about.GetProducerNameAllocated(allocator).get()} == "test");
  CHECK(std::string{about.GetGraphNameAllocated(allocator).get()} == "graph");
  CHECK(about.GetVersion() == 3);
  CHECK(std::string{about.GetCustomMetadataMapKeysAllocated(allocator).at(0).get()} == "rate");
  CHECK(std::string{about.LookupCustomMetadataMapAllocated("rate", allocator).get()} == "16000");
  CHECK(about.LookupCustomMetadataMapAllocated("other", allocator) == nullptr);
}

TEST_CASE_FIXTURE(Client, "outputs are new or the client's own, and outlive their session") {
  std::ifstream file{"add.onnx", std::ios::binary};
  const std::string bytes{std::istreambuf_iterator<char>{file}, {}};
  Floats x{1, 2, 3, 4};
  Floats y(4);
  Ort::Value made{nullptr};
  {
    Ort::Session session{env, bytes.data(), bytes.size(), options};
    made = run(session, over(x, {2, 2}));
    Ort::Value w = Ort::Value::CreateTensor<float>(allocator, Dims{2}.data(), 1);
    w.At<float>({0}) = 10;
    w.At<float>({1}) = 20;
    const std::array inputs{over(x, {2, 2}), std::move(w)};
    Ort::Value target = over(y, {2, 2});
    session.Run({}, std::array{"x", "w"}.data(), inputs.data(), 2, std::array{"y"}.data(), &target,
                1);
  }
  CHECK(floats(made) == Floats{2, 4, 4, 6});
  CHECK(y == Floats{11, 22, 13, 24});
}

TEST_CASE_FIXTURE(Client, "a binding reads and writes the client's memory at each run") {
  Ort::Session session = open("add.onnx");
  Floats state{0, 0};
  Ort::IoBinding binding{session};
  binding.BindInput("x", over(state, {1, 2}));
  binding.BindOutput("y", over(state, {1, 2}));
  for (int step = 0; step < 3; ++step) session.Run({}, binding);
  CHECK(state == Floats{3, 6});
  binding.ClearBoundOutputs();
  binding.BindOutput("y", Ort::MemoryInfo{"Cpu", OrtDeviceAllocator, 0, OrtMemTypeDefault});
  session.Run({}, binding);
  CHECK(binding.GetOutputNames() == Words{"y"});
  CHECK(floats(binding.GetOutputValues().at(0)) == Floats{4, 8});
}

TEST_CASE_FIXTURE(Client, "strings go in and out") {
  Ort::Session session = open("strings.onnx");
  Ort::Value x =
      Ort::Value::CreateTensor(allocator, Dims{3}.data(), 1, ONNX_TENSOR_ELEMENT_DATA_TYPE_STRING);
  x.FillStringTensor(std::array{"ab", "", "z"}.data(), 3);
  x.FillStringTensorElement("c", 2);
  const Ort::Value y = run(session, x);
  std::string all(y.GetStringTensorDataLength(), ' ');
  std::vector<std::size_t> offsets(3);
  y.GetStringTensorContent(all.data(), all.size(), offsets.data(), 3);
  CHECK(all == "ababcc");
  CHECK(offsets == std::vector<std::size_t>{0, 4, 4});
  CHECK(y.GetStringTensorElement(2) == "cc");
}

TEST_CASE_FIXTURE(Client, "sequences, maps and optionals go in and out") {
  Floats x{0.25F, 0.75F};
  Ort::Session zip = open("zip.onnx");
  const Ort::TypeInfo type = zip.GetOutputTypeInfo(0);
  const Ort::TypeInfo item = type.GetSequenceTypeInfo().GetSequenceElementType();
  CHECK(item.GetMapTypeInfo().GetMapKeyType() == ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64);
  const Ort::Value maps = run(zip, over(x, {1, 2}));
  REQUIRE(maps.GetCount() == 1);
  const Ort::Value map = maps.GetValue(0, allocator);
  CHECK(map.GetValue(0, allocator).GetTensorData<std::int64_t>()[1] == 9);
  CHECK(floats(map.GetValue(1, allocator)) == x);

  Dims keys{9, 4};
  Ort::Session vectorize = open("vectorize.onnx");
  CHECK(floats(run(vectorize, Ort::Value::CreateMap(over(keys, {2}), over(x, {2})))) ==
        Floats{0.75F, 0.25F});

  std::vector<Ort::Value> parts;
  parts.push_back(over(x, {2}));
  parts.push_back(over(x, {1}));
  Ort::Session join = open("join.onnx");
  CHECK(floats(run(join, Ort::Value::CreateSequence(parts))) == Floats{0.25F, 0.75F, 0.25F});

  Ort::Session optional = open("optional.onnx");
  CHECK(floats(run(optional, over(x, {2}))) == x);
  CHECK(!optional.Run({}, nullptr, nullptr, 0, std::array{"y"}.data(), 1)[0].HasValue());
}

TEST_CASE_FIXTURE(Client, "another thread can end a run") {
  Ort::Session session = open("endless.onnx");
  Ort::RunOptions stopping;
  Floats x{1};
  auto running = std::async(
      std::launch::async, [&] { return fault_of([&] { run(session, over(x, {1}), stopping); }); });
  CHECK(running.wait_for(std::chrono::milliseconds{20}) == std::future_status::timeout);
  stopping.SetTerminate();
  CHECK(running.get().first == ORT_FAIL);
}

TEST_CASE("sessions can share the environment's threads") {
  Ort::ThreadingOptions threads;
  threads.SetGlobalIntraOpNumThreads(2).SetGlobalSpinControl(0);
  const Ort::Env first{threads, ORT_LOGGING_LEVEL_FATAL};
  const Ort::Env env{ORT_LOGGING_LEVEL_FATAL};
  Ort::SessionOptions options;
  options.DisablePerSessionThreads();
  Ort::Session session{env, "add.onnx", options};
  Floats x{1, 1};
  CHECK(floats(run(session, over(x, {1, 2}))) == Floats{2, 3});
}

TEST_CASE_FIXTURE(Client, "faults come back as statuses") {
  Ort::Session session = open("add.onnx");
  Floats x{1, 2, 3};
  CHECK(fault_of([&] { open("absent.onnx"); }).first == ORT_NO_SUCHFILE);
  CHECK(fault_of([&] { run(session, over(x, {1, 3})); }).first == ORT_INVALID_ARGUMENT);
  CHECK(fault_of([&] { over(x, {2, 2}); }).first == ORT_INVALID_ARGUMENT);
  CHECK(fault_of([&] { over(x, {-1}); }).first == ORT_INVALID_ARGUMENT);
  CHECK(fault_of([&] { over(x, {3}).At<float>({3}); }).first == ORT_INVALID_ARGUMENT);
  CHECK(fault_of([&] { session.GetInputTypeInfo(1); }).first != ORT_OK);
}

TEST_CASE_FIXTURE(Client, "it says what it is, and what it lacks" * doctest::test_suite("tenon")) {
  CHECK(Ort::GetBuildInfoString().starts_with("tenon "));
  const auto [code, message] = fault_of([&] { options.EnableOrtCustomOps(); });
  CHECK(code == ORT_NOT_IMPLEMENTED);
  CHECK(message == "tenon does not implement EnableOrtCustomOps");
  CHECK(fault_of([&] { options.AppendExecutionProvider("QNN"); }).first == ORT_INVALID_ARGUMENT);
  CHECK(Ort::Status{Ort::GetApi().SessionGetInputCount(nullptr, nullptr)}.GetErrorCode() ==
        ORT_INVALID_ARGUMENT);
  CHECK(fault_of([&] {
          options.AppendExecutionProvider("CUDA", {{"device_id", "99"}});
        }).first != ORT_OK);
  CHECK(Ort::GetApi().GetTrainingApi(ORT_API_VERSION) == nullptr);

  using Entry = OrtStatus* (*)();
  const auto* entries =
      reinterpret_cast<const Entry*>(OrtGetApiBase()->GetApi(ORT_API_VERSION + 4));
  constexpr std::size_t known = sizeof(OrtApi) / sizeof(Entry);
  CHECK(std::find(entries, entries + known, nullptr) == entries + known);
  CHECK(Ort::Status{entries[known + 9]()}.GetErrorMessage().ends_with(std::to_string(known + 9) +
                                                                      " of OrtApi"));
}

// y = Sigmoid(x), which is all that the small library can run.
TEST_CASE_FIXTURE(Client, "a small model runs" * doctest::test_suite("small")) {
  Ort::Session session = open("sigmoid.onnx");
  Floats x{0, 1};
  CHECK(floats(run(session, over(x, {2})))[1] == doctest::Approx{1 / (1 + std::exp(-1))});
}

}  // namespace
