// Runs a session on the caller's device buffers and streams. A back end's own `Binding` only puts
// its native types around this.
#pragma once

#include <tenon/device/growing_buffer.hpp>
#include <tenon/device/runner.hpp>
#include <tenon/runtime/carries.hpp>
#include <tenon/runtime/placed_part.hpp>
#include <tenon/runtime/provider.hpp>

namespace tenon::device::detail::inline TENON_MODE {

class BindingState {
 public:
  explicit BindingState(Session session)
      : session_{std::move(session)},
        layout_{tenon::detail::layout_of(session_)},
        signature_{*layout_.signature},
        inputs_(signature_.inputs.size()),
        outputs_(signature_.outputs.size()),
        carries_{signature_} {
    const auto* part = layout_.only_part == nullptr
                           ? nullptr
                           : dynamic_cast<const PartOnDevice*>(&layout_.only_part->partition());
    if (part != nullptr) backend_ = part->backend();
    if (backend_ != nullptr) runner_ = part->make_runner();
    for (const Provider* provider : layout_.providers) {
      const auto* candidate = dynamic_cast<const OnDevice*>(provider);
      if (backend_ == nullptr && candidate != nullptr) backend_ = candidate->backend();
    }
    for (std::size_t i = 0; i < inputs_.size(); ++i)
      inputs_[i].value = signature_.inputs[i].initializer;
  }

  // Null if the session has no provider on a device. Nothing else may then be called.
  const Backend* backend() const { return backend_; }

  void set_input(std::string_view name, const Region& tensor) {
    const Index position = signature_.input_position(name);
    const Tensor stand_in = Tensor::adopt(tensor.type, tensor.shape, nullptr, nullptr);
    tenon::detail::check_input(signature_.inputs[position], stand_in);
    BoundBuffer bound = hold(name, tensor, false);
    // A later run may replace an output's buffer, and not every back end counts references.
    for (const Output& output : outputs_) {
      if (output.own.buffer().get() == tensor.buffer) bound.reference = output.own.buffer();
    }
    inputs_[position] = {stand_in, std::move(bound)};
    carries_.restart(position);
  }

  void set_input(std::string_view name, const Tensor& value) {
    const Index position = signature_.input_position(name);
    tenon::detail::check_input(signature_.inputs[position], value);
    inputs_[position] = {value.clone()};
    carries_.restart(position);
  }

  void set_output(std::string_view name, const Region& target) {
    const Index position = signature_.output_position(name);
    carries_.check_target(position, target.type);
    outputs_[position].target = hold(name, target, true);
    outputs_[position].result.reset();
  }

  void carry(std::string_view output, std::string_view input) {
    const Index from = signature_.output_position(output);
    carries_.add(from, signature_.input_position(input), outputs_[from].target.is_bound());
  }

  // Returns an event that completes with the run.
  Owned enqueue(const StreamChoice& choice) {
    advance_carried();
    if (const std::string why = obstacle(); !why.empty())
      fail("the run cannot be enqueued without waiting, since ", why, "; call run instead");
    enqueue_part(choice);
    return last_;
  }

  void run(const StreamChoice& choice) {
    advance_carried();
    obstacle().empty() ? enqueue_part(choice) : run_through_host(choice);
    wait();
  }

  void wait() {
    if (const Owned last = std::move(last_)) backend_->wait(last.get());
    if (runner_ != nullptr) runner_->check_faults();
  }

  Region output(std::string_view name) const {
    const std::optional<Region>& result = outputs_[signature_.output_position(name)].result;
    if (!result) fail("output ", Quoted{name}, " needs a run");
    return *result;
  }

  Tensor download(std::string_view name) {
    wait();
    return read(*backend_->open_private_stream(), output(name));
  }

 private:
  static Tensor read(Stream& stream, const Region& region) {
    Tensor copy{region.type, region.shape};
    stream.read(region, copy.mutable_data());
    return copy;
  }

  // Each carried output has two buffers, which take turns.
  void advance_carried() {
    carries_.advance([&](Index from, Index to) {
      Output& output = outputs_[from];
      const Region result = this->output(signature_.outputs[from].name);
      const Tensor stand_in = Tensor::adopt(result.type, result.shape, nullptr, nullptr);
      tenon::detail::check_input(signature_.inputs[to], stand_in);
      inputs_[to] = {stand_in, {result, output.own.buffer()}};
      std::swap(output.own, output.spare);
    });
  }

  // Why a run must wait for the device, or nothing if it need not.
  std::string obstacle() const {
    if (runner_ == nullptr) return describe_split();
    const std::vector<std::string>& names = layout_.only_part->inputs;
    for (Index i = 0; i < std::ssize(names); ++i) {
      if (layout_.only_part->entry().schema.input(i).is(Arg::decides_shape) &&
          input(names[i]).bound.is_bound())
        return text("input ", Quoted{names[i]}, " decides shapes, but is not on the host");
    }
    return {};
  }

  // The binding's own output buffers. The caller may have enqueued work that reads them, so they
  // are released only after the next run is enqueued.
  std::vector<Owned> own_outputs() const {
    std::vector<Owned> buffers(outputs_.size());
    for (std::size_t i = 0; i < buffers.size(); ++i) buffers[i] = outputs_[i].own.buffer();
    return buffers;
  }

  void enqueue_part(const StreamChoice& choice) {
    const std::vector<Owned> earlier_outputs = own_outputs();
    const std::unique_ptr<Stream> stream = begin(choice);
    std::vector<Tensor> described;
    described.reserve(layout_.only_part->inputs.size());
    for (const std::string& name : layout_.only_part->inputs)
      described.push_back(input(name).value);
    const std::vector<std::optional<Shape>> shapes = runner_->prepare(described);
    std::vector<Region> given(described.size());
    for (Index i = 0; i < std::ssize(given); ++i) {
      if (runner_->reads(i)) given[i] = on_device(layout_.only_part->inputs[i]);
    }
    std::vector<Region> written(shapes.size());
    try {
      for (std::size_t i = 0; i < written.size(); ++i)
        written[i] = place_output(layout_.only_part->outputs[i], shapes[i]);
      runner_->enqueue(*stream, given, written);
      for (std::size_t i = 0; i < written.size(); ++i)
        deliver(*stream, layout_.only_part->outputs[i], written[i]);
    } catch (...) {
      last_ = stream->record();  // what is enqueued already still uses the working memory
      throw;
    }
    last_ = stream->record();
    carries_.end_run();
  }

  void run_through_host(const StreamChoice& choice) {
    const std::unique_ptr<Stream> stream = begin(choice);
    std::vector<NamedTensor> feeds;
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
      feeds.push_back({signature_.inputs[i].name, inputs_[i].value});
      if (inputs_[i].bound.is_bound()) feeds.back().tensor = read(*stream, inputs_[i].bound.region);
    }
    backend_->wait(stream->record().get());
    for (const auto& [name, value] : session_.run(feeds)) {
      if (!value.type().is_plain())
        fail("output ", Quoted{name}, " is ", value.type(), ", which a buffer cannot hold");
      const Region written = place_output(name, value.shape());
      stream->write(written, value.data());
      deliver(*stream, name, written);
    }
    last_ = stream->record();
    carries_.end_run();
  }

  struct Input {
    Tensor value{};  // without elements, if a buffer is bound
    BoundBuffer bound{};
    Owned uploaded{};
  };

  struct Output {
    BoundBuffer target;
    GrowingBuffer own;
    GrowingBuffer spare;
    std::optional<Region> result;
  };

  const Input& input(std::string_view name) const {
    return inputs_[signature_.input_position(name)];
  }

  BoundBuffer hold(std::string_view name, const Region& tensor, bool is_output) const {
    try {
      if (!tensor.type.is_plain()) fail("a buffer cannot hold ", tensor.type);
      if (tensor.buffer != nullptr) return backend_->hold(tensor, is_output);
      if (tensor.bytes() > 0) fail("expected a buffer of ", tensor.bytes(), " bytes, found null");
      return {tensor};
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
  std::unique_ptr<Stream> begin(StreamChoice choice) {
    for (std::size_t i = 0; i < inputs_.size(); ++i)
      tenon::detail::expect_fed(signature_.inputs[i], inputs_[i].value);
    for (std::size_t i = 0; i < outputs_.size(); ++i) {
      refuse_overlaps(i);
      outputs_[i].result.reset();
    }
    // Waits only for a run that is still pending, so that a failed one does not fail all later
    // runs.
    if (last_ != nullptr && backend_->is_pending(last_.get()))
      choice.wait_for.push_back(last_.get());
    return backend_->open_stream(choice);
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

  Region on_device(std::string_view name) {
    Input& entry = inputs_[signature_.input_position(name)];
    if (entry.bound.is_bound()) return entry.bound.region;
    if (!entry.uploaded)
      entry.uploaded = backend_->allocate(entry.value.bytes(), entry.value.data());
    return {entry.uploaded.get(), entry.value.type(), entry.value.shape()};
  }

  // Where the run is to write an output.
  Region place_output(std::string_view name, const std::optional<Shape>& known) {
    const Index position = signature_.output_position(name);
    Output& entry = outputs_[position];
    const Region& target = entry.target.region;
    if (!entry.target.is_bound() && !known)
      fail("output ", Quoted{name}, " needs a buffer, since its shape is not known beforehand");
    if (entry.target.is_bound() && known && *known != target.shape)
      fail("output ", Quoted{name}, " has shape ", *known, ", but its buffer has shape ",
           target.shape);
    if (entry.target.is_bound() && !entry.target.is_write_only) return target;
    Region own{nullptr, signature_.outputs[position].type, known.value_or(target.shape)};
    own.buffer = entry.own.reserve(*backend_, own.bytes()).get();
    for (const Input& other : inputs_) {
      if (own.buffer != nullptr && other.bound.region.buffer == own.buffer)
        fail("output ", Quoted{name}, " is bound as an input, so it needs another buffer");
    }
    return own;
  }

  void deliver(Stream& stream, std::string_view name, const Region& written) {
    Output& entry = outputs_[signature_.output_position(name)];
    if (entry.target.is_write_only) stream.copy(written, entry.target.region);
    entry.result = entry.target.is_bound() ? entry.target.region : written;
  }

  Session session_;
  tenon::detail::SessionLayout layout_;
  const tenon::detail::Signature& signature_;
  const Backend* backend_ = nullptr;
  std::unique_ptr<Runner> runner_;  // null unless the model is one part, on the device
  std::vector<Input> inputs_;
  std::vector<Output> outputs_;
  tenon::detail::Carries carries_;
  Owned last_;
};

}  // namespace tenon::device::detail::inline TENON_MODE
