#pragma once

#include <tenon/providers/opencl/binding.hpp>
#include <tenon/providers/opencl/bound_buffer.hpp>
#include <tenon/providers/opencl/on_queue.hpp>
#include <tenon/runtime/provider.hpp>

namespace tenon::opencl {
namespace detail::inline TENON_MODE {

class BindingState {
 public:
  explicit BindingState(Session session)
      : session_{std::move(session)},
        layout_{tenon::detail::layout_of(session_)},
        signature_{*layout_.signature},
        inputs_(signature_.inputs.size()),
        outputs_(signature_.outputs.size()) {
    if (layout_.whole != nullptr)
      partition_ = dynamic_cast<const PartitionOnQueue*>(layout_.whole->partition.get());
    if (partition_ != nullptr) device_ = partition_->device();
    if (device_ != nullptr) runner_ = partition_->make_runner();
    for (const Provider* provider : layout_.providers) {
      const auto* candidate = dynamic_cast<const ProviderOnQueue*>(provider);
      if (device_ == nullptr && candidate != nullptr) device_ = candidate->device();
    }
    if (device_ == nullptr) fail("expected a session whose provider has an OpenCL context");
    for (std::size_t i = 0; i < inputs_.size(); ++i)
      inputs_[i].value = signature_.inputs[i].initializer;
  }

  const Device& device() const { return *device_; }

  void set_input(std::string_view name, const DeviceTensor& tensor) {
    const Index position = signature_.input_position(name);
    const Tensor stand_in = Tensor::adopt(tensor.type, tensor.shape, nullptr, nullptr);
    tenon::detail::check_input(signature_.inputs[position], stand_in);
    inputs_[position] = {stand_in, hold(name, tensor, false)};
  }

  void set_input(std::string_view name, const Tensor& value) {
    const Index position = signature_.input_position(name);
    tenon::detail::check_input(signature_.inputs[position], value);
    inputs_[position] = {value.clone()};
  }

  void set_output(std::string_view name, const DeviceTensor& target) {
    const Index position = signature_.output_position(name);
    if (const DataType type = signature_.outputs[position].type; target.type != type)
      fail("output ", Quoted{name}, " is ", type, ", but its buffer is ", target.type);
    outputs_[position].target = hold(name, target, true);
    outputs_[position].result.reset();
  }

  // Why a run must wait for the device, or nothing if it need not.
  std::string obstacle() const {
    if (runner_ == nullptr) return describe_split();
    const std::vector<std::string>& names = layout_.whole->inputs;
    for (Index i = 0; i < std::ssize(names); ++i) {
      if (partition_->needs_values(i) && input(names[i]).bound.is_bound())
        return text("input ", Quoted{names[i]}, " decides shapes, but is not on the host");
    }
    return {};
  }

  Event enqueue(const RunOptions& options) {
    Chain chain = begin(options);
    std::vector<Tensor> described;
    described.reserve(layout_.whole->inputs.size());
    for (const std::string& name : layout_.whole->inputs) described.push_back(input(name).value);
    const std::vector<std::optional<Shape>> shapes = runner_->prepare(described);
    std::vector<DeviceTensor> given(described.size());
    for (Index i = 0; i < std::ssize(given); ++i) {
      if (runner_->reads(i)) given[i] = on_device(layout_.whole->inputs[i]);
    }
    std::vector<DeviceTensor> written(shapes.size());
    for (std::size_t i = 0; i < written.size(); ++i)
      written[i] = place_output(layout_.whole->outputs[i], shapes[i]);
    try {
      runner_->enqueue(chain, given, written);
      for (std::size_t i = 0; i < written.size(); ++i)
        deliver(chain, layout_.whole->outputs[i], written[i]);
    } catch (...) {
      last_ = chain.finish();  // what is enqueued already still uses the working memory
      throw;
    }
    last_ = chain.finish();
    return Event{last_};
  }

  void run_through_host(const RunOptions& options) {
    Chain chain = begin(options);
    std::vector<NamedTensor> feeds;
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
      feeds.push_back({signature_.inputs[i].name, inputs_[i].value});
      if (inputs_[i].bound.is_bound()) chain.read(inputs_[i].bound.tensor(), feeds.back().tensor);
    }
    wait_for(chain.finish().get());
    for (const auto& [name, value] : session_.run(feeds)) {
      if (!value.type().is_plain())
        fail("output ", Quoted{name}, " is ", value.type(), ", which a buffer cannot hold");
      const DeviceTensor written = place_output(name, value.shape());
      chain.write(written, value.data());
      deliver(chain, name, written);
    }
    last_ = chain.finish();
  }

  void wait() {
    if (const Handle<cl_event> last = std::move(last_)) wait_for(last.get());
    if (runner_ != nullptr) runner_->check_faults();
  }

  DeviceTensor output(std::string_view name) const {
    const std::optional<DeviceTensor>& result = outputs_[signature_.output_position(name)].result;
    if (!result) fail("output ", Quoted{name}, " needs a run");
    return *result;
  }

 private:
  struct Input {
    Tensor value{};  // without elements, if a buffer is bound
    BoundBuffer bound{};
    Handle<cl_mem> uploaded{};
  };

  struct Output {
    BoundBuffer target;
    GrowingBuffer own;
    std::optional<DeviceTensor> result;
  };

  const Input& input(std::string_view name) const {
    return inputs_[signature_.input_position(name)];
  }

  BoundBuffer hold(std::string_view name, const DeviceTensor& tensor, bool is_output) const {
    try {
      return {*device_, tensor, is_output};
    } catch (...) {
      tenon::detail::rethrow_in(text(is_output ? "output " : "input ", Quoted{name}));
    }
  }

  std::string describe_split() const {
    constexpr int most_shown = 8;
    std::string list;
    int count = 0;
    for (const NodeInfo& node : session_.nodes()) {
      if (node.provider == "cpu" && ++count <= most_shown)
        append_item(list, text(Quoted{node.name}, " (", node.op_type, ")"));
    }
    if (count == 0) return "the model is not one part on one device, which computes every output";
    return text("the CPU runs ", list, count > most_shown ? " and more" : "");
  }

  // Checks all that can be checked before anything is enqueued.
  Chain begin(const RunOptions& options) {
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
      const Value& declared = signature_.inputs[i];
      if (!inputs_[i].value.defined())
        fail("input ", Quoted{declared.name}, " (", describe_type(declared), ") is missing");
    }
    for (std::size_t i = 0; i < outputs_.size(); ++i) {
      refuse_overlaps(i);
      outputs_[i].result.reset();
    }
    std::vector<cl_event> waits = options.wait_for;
    for (cl_event event : waits) {
      if (event == nullptr) fail("expected an event to wait for, found null");
      if (query<cl_context>(api().clGetEventInfo, event, CL_EVENT_CONTEXT) != device_->context())
        fail("expected an event of the session's context, found one of another");
    }
    // One that has failed must not fail every later run.
    if (last_ && query<cl_int>(api().clGetEventInfo, last_.get(),
                               CL_EVENT_COMMAND_EXECUTION_STATUS) > CL_COMPLETE)
      waits.push_back(last_.get());
    return Chain{device_->queue_for_run(options.queue), std::move(waits)};
  }

  void refuse_overlaps(std::size_t output) const {
    const auto refuse = [&](const BoundBuffer& other, const char* kind, const ValueInfo& info) {
      if (!outputs_[output].target.overlaps(other)) return;
      fail("the memory of output ", Quoted{signature_.outputs[output].name}, " overlaps ", kind,
           " ", Quoted{info.name});
    };
    for (std::size_t i = 0; i < inputs_.size(); ++i)
      refuse(inputs_[i].bound, "input", signature_.inputs[i]);
    for (std::size_t i = 0; i < output; ++i)
      refuse(outputs_[i].target, "output", signature_.outputs[i]);
  }

  DeviceTensor on_device(std::string_view name) {
    Input& entry = inputs_[signature_.input_position(name)];
    if (entry.bound.is_bound()) return entry.bound.tensor();
    if (!entry.uploaded)
      entry.uploaded = device_->allocate(entry.value.bytes(), entry.value.data());
    return {entry.uploaded.get(), entry.value.type(), entry.value.shape()};
  }

  // Where the run is to write an output.
  DeviceTensor place_output(std::string_view name, const std::optional<Shape>& known) {
    const Index position = signature_.output_position(name);
    Output& entry = outputs_[position];
    const DeviceTensor& target = entry.target.tensor();
    if (!entry.target.is_bound() && !known)
      fail("output ", Quoted{name}, " needs a buffer, since its shape is not known beforehand");
    if (entry.target.is_bound() && known && *known != target.shape)
      fail("output ", Quoted{name}, " has shape ", *known, ", but its buffer has shape ",
           target.shape);
    if (entry.target.is_bound() && !entry.target.is_write_only()) return target;
    DeviceTensor own{nullptr, signature_.outputs[position].type, known.value_or(target.shape)};
    own.buffer = entry.own.reserve(*device_, own.bytes());
    for (const Input& other : inputs_) {
      if (own.buffer != nullptr && other.bound.tensor().buffer == own.buffer)
        fail("output ", Quoted{name}, " is bound as an input, so it needs another buffer");
    }
    return own;
  }

  void deliver(Chain& chain, std::string_view name, const DeviceTensor& written) {
    Output& entry = outputs_[signature_.output_position(name)];
    if (entry.target.is_write_only()) chain.copy(written, entry.target.tensor());
    entry.result = entry.target.is_bound() ? entry.target.tensor() : written;
  }

  Session session_;
  tenon::detail::SessionLayout layout_;
  const tenon::detail::Signature& signature_;
  const PartitionOnQueue* partition_ = nullptr;
  const Device* device_ = nullptr;
  std::unique_ptr<Runner> runner_;  // null unless the model is one part, on the device
  std::vector<Input> inputs_;
  std::vector<Output> outputs_;
  Handle<cl_event> last_;
};

}  // namespace detail::inline TENON_MODE

inline namespace TENON_MODE {

TENON_DEFINE Binding::Binding(Session session)
    : state_{std::make_unique<detail::BindingState>(std::move(session))} {}
TENON_DEFINE Binding::Binding(Binding&&) noexcept = default;
TENON_DEFINE Binding& Binding::operator=(Binding&&) noexcept = default;
TENON_DEFINE Binding::~Binding() = default;

TENON_DEFINE Binding& Binding::set_input(std::string_view name, const DeviceTensor& value) {
  state_->set_input(name, value);
  return *this;
}

TENON_DEFINE Binding& Binding::set_input(std::string_view name, const Tensor& value) {
  state_->set_input(name, value);
  return *this;
}

TENON_DEFINE Binding& Binding::set_output(std::string_view name, const DeviceTensor& target) {
  state_->set_output(name, target);
  return *this;
}

TENON_DEFINE Event Binding::enqueue(const RunOptions& options) {
  if (const std::string obstacle = state_->obstacle(); !obstacle.empty())
    fail("the run cannot be enqueued without waiting, since ", obstacle, "; call run instead");
  return state_->enqueue(options);
}

TENON_DEFINE void Binding::run(const RunOptions& options) {
  if (state_->obstacle().empty()) {
    state_->enqueue(options);
  } else {
    state_->run_through_host(options);
  }
  wait();
}

TENON_DEFINE void Binding::wait() { state_->wait(); }
TENON_DEFINE DeviceTensor Binding::output(std::string_view name) const {
  return state_->output(name);
}

TENON_DEFINE Tensor Binding::download(std::string_view name) {
  wait();
  Tensor copy;
  detail::Chain{state_->device().own_queue()}.read(output(name), copy);
  return copy;
}

TENON_DEFINE cl_context Binding::context() const { return state_->device().context(); }
TENON_DEFINE cl_command_queue Binding::queue() const { return state_->device().queue(); }

}  // namespace TENON_MODE
}  // namespace tenon::opencl
