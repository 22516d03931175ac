#include "pipeline.hpp"

#include "threads.hpp"

namespace xnnpack {
namespace {

void check(xnn_status status) {
  if (status == xnn_status_out_of_memory)
    tenon::fail(tenon::ErrorCode::out_of_memory, "out of memory in XNNPACK");
  if (status != xnn_status_success)
    throw Unsupported{
        tenon::text("XNNPACK refuses a node, with status ", static_cast<int>(status))};
}

bool is_transpose(const Step& step) { return !step.define; }

// Checks the memory limit against an estimate of what XNNPACK allocates for itself: the packed
// weights, its indirection pointers, and the values that are alive at once.
void check_its_memory(const Program& program) {
  std::vector<Index> last_use(program.operands.size(), -1);
  for (Index i = 0; i < std::ssize(program.steps); ++i) {
    for (const int operand : program.steps[i].inputs) last_use[operand] = i;
  }
  Index floats = 0;
  for (const Operand& operand : program.operands) floats += operand.constant.size();
  for (const Step& step : program.steps)
    floats = tenon::checked_add(
        floats, tenon::checked_multiply(step.pointers, sizeof(void*) / sizeof(float)));
  for (Index i = 0; i < std::ssize(program.steps); ++i) {
    floats = tenon::checked_add(floats, program.operands[program.steps[i].output].shape.count());
    tenon::check_memory(floats, sizeof(float));
    for (const int operand : program.steps[i].inputs) {
      if (std::exchange(last_use[operand], last_use[operand] == i ? -1 : last_use[operand]) == i &&
          !program.operands[operand].constant.defined())
        floats -= program.operands[operand].shape.count();
    }
  }
}

}  // namespace

Pipeline::Pipeline(const Program& program, const tenon::Threads& threads)
    : threads_{threads}, inputs_{program.inputs} {
  for (const int operand : program.outputs)
    outputs_.emplace_back(operand, program.operands[operand].shape);
  make_buffers(program);
  check_its_memory(program);
  for (auto first = program.steps.begin(); first != program.steps.end();) {
    tenon::throw_if_cancelled();
    const auto last =
        is_transpose(*first) ? first + 1 : std::find_if(first, program.steps.end(), is_transpose);
    stages_.push_back(is_transpose(*first) ? Stage{{}, *first}
                                           : make_runtime(program, {first, last}));
    first = last;
  }
}

void Pipeline::make_buffers(const Program& program) {
  const auto keep = [&](int number) {
    if (number < 0 || buffers_.contains(number)) return;
    const Operand& operand = program.operands[number];
    const Index floats = tenon::checked_add(operand.shape.count(), XNN_EXTRA_BYTES / sizeof(float));
    buffers_[number] = Tensor{tenon::type_of<float>, {floats}};
    std::fill_n(buffer(number), floats, 0.0F);
    if (operand.constant.defined())
      std::memcpy(buffer(number), operand.constant.data(), operand.constant.bytes());
  };
  for (const int operand : program.inputs) keep(operand);
  for (const int operand : program.outputs) keep(operand);
  std::vector<int> stage_of(program.operands.size(), -1);
  int stage = 0;
  for (const Step& step : program.steps) {
    if (is_transpose(step)) ++stage;
    for (const int operand : step.inputs) {
      // A step of three inputs has weights and a bias, which XNNPACK packs.
      const bool is_packed =
          program.operands[operand].constant.defined() && step.inputs.size() == 3;
      if (stage_of[operand] != stage && !is_packed) keep(operand);
    }
    stage_of[step.output] = stage;
    if (is_transpose(step)) {
      keep(step.output);
      ++stage;
    }
  }
}

Pipeline::Stage Pipeline::make_runtime(const Program& program, std::span<const Step> steps) {
  xnn_subgraph_t graph = nullptr;
  check(xnn_create_subgraph(buffers_.size(), 0, &graph));
  const std::shared_ptr<xnn_subgraph> owner{graph, xnn_delete_subgraph};
  std::map<int, uint32_t> ids;
  std::vector<xnn_external_value> externals;
  const auto id_of = [&](int number, uint32_t role) {
    if (ids.contains(number)) return ids[number];
    const Operand& operand = program.operands[number];
    const std::vector<size_t> dims =
        operand.shape.rank() == 0 ? std::vector<size_t>{1}
                                  : std::vector<size_t>(operand.shape.begin(), operand.shape.end());
    const bool is_kept = buffers_.contains(number);
    const bool is_external = is_kept && !operand.constant.defined();
    const void* data = is_external ? nullptr : is_kept ? buffer(number) : operand.constant.data();
    check(xnn_define_tensor_value(graph, xnn_datatype_fp32, dims.size(), dims.data(), data,
                                  is_external ? externals.size() : XNN_INVALID_VALUE_ID,
                                  is_external ? role : 0, &ids[number]));
    if (is_external) externals.push_back({ids[number], buffer(number)});
    return ids[number];
  };
  for (const Step& step : steps) {
    std::vector<uint32_t> arguments;
    arguments.reserve(step.inputs.size() + 1);
    for (const int operand : step.inputs)
      arguments.push_back(id_of(operand, XNN_VALUE_FLAG_EXTERNAL_INPUT));
    arguments.push_back(id_of(step.output, XNN_VALUE_FLAG_EXTERNAL_OUTPUT));
    check(step.define(graph, arguments));
  }
  xnn_runtime_t runtime = nullptr;
  check(xnn_create_runtime_v2(graph, nullptr, 0, &runtime));
  Stage stage{{runtime, xnn_delete_runtime}};
  on_threads(threads_,
             [&] { check(xnn_setup_runtime(runtime, externals.size(), externals.data())); });
  return stage;
}

void Pipeline::run(std::span<const Tensor> inputs, std::span<Tensor> outputs) {
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (inputs_[i] >= 0) std::memcpy(buffer(inputs_[i]), inputs[i].data(), inputs[i].bytes());
  }
  for (const Stage& stage : stages_) {
    if (stage.runtime == nullptr) {
      transpose(stage.transpose.matrices, buffer(stage.transpose.inputs[0]),
                buffer(stage.transpose.output));
    } else {
      on_threads(threads_, [&] { check(xnn_invoke_runtime(stage.runtime.get())); });
    }
  }
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    outputs[i].reset(tenon::type_of<float>, outputs_[i].second);
    std::memcpy(outputs[i].mutable_data(), buffer(outputs_[i].first), outputs[i].bytes());
  }
}

}  // namespace xnnpack
