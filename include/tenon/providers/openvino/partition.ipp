// Runs a part of a graph as one OpenVINO model.
#pragma once

#include <tenon/device/runner.hpp>
#include <tenon/plan/plan_cache.hpp>
#include <tenon/providers/openvino/compiler.ipp>
#include <tenon/providers/openvino/support.ipp>
#include <tenon/runtime/pool.hpp>
#include <tenon/runtime/provider.hpp>

namespace tenon::openvino::detail {

// OpenVINO needs its inputs' ranks. Where the graph does not give them, compiling waits for a run.
// There is no way to ask beforehand what OpenVINO will refuse, so a refused part falls back on the
// CPU kernels.
class CompiledPartition final : public Partition, public device::detail::PartOnDevice {
 public:
  CompiledPartition(Graph part, const ProviderContext& context, Compiler& compiler, int number)
      : context_{context}, compiler_{compiler}, graph_{std::move(part)}, number_{number} {
    for (std::size_t i = 0; i < graph_.inputs.size() && compiler.checks_inputs(); ++i) {
      const ValueId id = graph_.inputs[i];
      if (graph_.values[id].type == type_of<Index> && IntegerAnalysis::is_data(graph_, id))
        checked_.push_back(i);
    }
    std::vector<Index> ranks;
    for (const ValueId id : graph_.inputs) {
      if (!graph_.values[id].dimensions) return;
      ranks.push_back(std::ssize(*graph_.values[id].dimensions));
    }
    only_model_ = model_for(ranks);
    // No other ranks can come, so the weights are not needed again.
    for (Value& value : graph_.values) value.initializer = {};
  }

  void run(std::span<const Tensor> inputs, std::span<Tensor> outputs) const override {
    const std::shared_ptr<const Model> model = model_for(inputs);
    if (model->on_cpu) return model->on_cpu->run(inputs, outputs);
    for (const std::size_t i : checked_) expect_32_bits(inputs[i], graph_.values[graph_.inputs[i]]);
    model->requests.borrow(
        [&] { return model->make_request(); },
        [&](ov::InferRequest& request) {
          for (const auto& [position, port] : model->inputs) {
            const Tensor& input = inputs[position];
            const ov::Shape shape(input.shape().begin(), input.shape().end());
            request.set_tensor(port, input.size() == 0
                                         ? ov::Tensor{element_type(input.type()), shape}
                                         : ov::Tensor{element_type(input.type()), shape,
                                                      const_cast<void*>(input.data())});
          }
          request.infer();
          for (std::size_t i = 0; i < outputs.size(); ++i) {
            const ov::Tensor result = request.get_output_tensor(i);
            const DataType type = graph_.values[graph_.outputs[i]].type;
            if (result.get_element_type() != element_type(type))
              fail("expected an output of ", type, ", found ",
                   result.get_element_type().to_string());
            outputs[i].reset(type, shape_of(result.get_shape()));
            copy_elements(type, result.data(), outputs[i].mutable_data(), outputs[i].size());
          }
        });
  }

  void describe(std::vector<NodeInfo>& nodes) const override {
    for (NodeInfo& node : nodes) node.variant = compiler_.variant();
    if (only_model_ && only_model_->on_cpu) only_model_->on_cpu->describe(nodes);
  }

  const device::detail::Backend* backend() const override { return compiler_.shared_device(); }

  std::unique_ptr<device::detail::Runner> make_runner() const override {
    return std::make_unique<RemoteRunner>(*this);
  }

 private:
  struct Model {
    ov::CompiledModel compiled;
    std::vector<std::pair<std::size_t, ov::Output<const ov::Node>>> inputs{};
    mutable tenon::detail::Pool<ov::InferRequest> requests{};
    std::unique_ptr<Partition> on_cpu{};  // in place of the above

    std::unique_ptr<ov::InferRequest> make_request() const {
      return std::make_unique<ov::InferRequest>(ov::CompiledModel{compiled}.create_infer_request());
    }
  };

  // On the caller's queue, OpenVINO's `start_async` returns once all its work is enqueued. Given
  // only a context, it uses a queue of its own, and the host must wait to order the work.
  class RemoteRunner final : public device::detail::Runner {
   public:
    explicit RemoteRunner(const CompiledPartition& owner) : owner_{owner} {}

    std::vector<std::optional<Shape>> prepare(std::span<const Tensor> inputs) override {
      if (std::shared_ptr<const Model> model = owner_.model_for(inputs); model != model_) {
        if (model->on_cpu) fail("OpenVINO has refused the model, so it cannot run on buffers");
        request_ = model->make_request();
        model_ = std::move(model);
      }
      std::vector<std::optional<Shape>> shapes;
      for (const auto& port : model_->compiled.outputs()) {
        shapes.push_back(port.get_partial_shape().is_static()
                             ? std::optional{shape_of(port.get_shape())}
                             : std::nullopt);
      }
      return shapes;
    }

    void enqueue(device::detail::Stream& stream, std::span<const device::detail::Region> inputs,
                 std::span<const device::detail::Region> outputs) override {
      auto& chain = static_cast<opencl::detail::Chain&>(stream);
      const bool shares_queue = owner_.compiler_.has_queue();
      if (shares_queue && chain.queue() != owner_.compiler_.shared_device()->queue())
        fail("OpenVINO runs only on the queue that its session was built with");
      // A request cannot be changed while it is busy.
      if (std::exchange(is_started_, false)) request_->wait();
      for (const auto& [position, port] : model_->inputs)
        request_->set_tensor(port, remote(inputs[position]));
      for (std::size_t i = 0; i < outputs.size(); ++i)
        request_->set_output_tensor(i, remote(outputs[i]));
      if (!shares_queue) {
        owner_.backend()->wait(chain.record().get());
        return request_->infer();
      }
      // OpenVINO takes and gives no events.
      chain.barrier();
      request_->start_async();
      is_started_ = true;
      chain.barrier();
    }

    void check_faults() override {
      try {
        if (std::exchange(is_started_, false)) request_->wait();
      } catch (...) {
        tenon::detail::rethrow_in("provider openvino");
      }
    }

   private:
    ov::Tensor remote(const device::detail::Region& tensor) const {
      if (tensor.offset != 0)
        fail("OpenVINO takes a buffer only from its start, found offset ", tensor.offset);
      return owner_.compiler_.remote()->create_tensor(
          element_type(tensor.type), ov::Shape(tensor.shape.begin(), tensor.shape.end()),
          static_cast<cl_mem>(tensor.buffer));
    }

    const CompiledPartition& owner_;
    std::shared_ptr<const Model> model_;
    std::unique_ptr<ov::InferRequest> request_;
    bool is_started_ = false;
  };

  static void expect_32_bits(const Tensor& numbers, const Value& input) {
    for (const Index number : numbers.view<Index>()) {
      if (!std::in_range<std::int32_t>(number))
        fail(ErrorCode::invalid_argument, Quoted{input.name}, " holds ", number,
             ", but OpenVINO has only 32 bits for it, and session.disable_cpu_ep_fallback is set");
    }
  }

  static Shape shape_of(const ov::Shape& dims) {
    Shape shape;
    for (const std::size_t dim : dims) shape.push_back(static_cast<Index>(dim));
    return shape;
  }

  std::shared_ptr<const Model> model_for(std::span<const Tensor> inputs) const {
    if (only_model_) return only_model_;
    std::vector<Index> ranks(inputs.size());
    for (std::size_t i = 0; i < ranks.size(); ++i) ranks[i] = inputs[i].shape().rank();
    return model_for(ranks);
  }

  std::shared_ptr<const Model> model_for(const std::vector<Index>& ranks) const {
    const std::lock_guard lock{mutex_};
    if (std::shared_ptr<const Model> found = models_.find(ranks)) return found;
    const auto model = std::make_shared<Model>();
    try {
      compile(ranks, *model);
    } catch (const ov::Exception& refusal) {
      model->on_cpu =
          make_cpu_partition(graph_, context_, text("OpenVINO refuses it: ", refusal.what()));
    } catch (const LongSum& refusal) {
      model->on_cpu = make_cpu_partition(graph_, context_, refusal.what());
    }
    models_.add(ranks, model);
    return model;
  }

  void compile(const std::vector<Index>& ranks, Model& model) const {
    Graph graph = graph_;
    // OpenVINO drops an input that it does not need, so the others are found by these names.
    for (std::size_t id = 0; id < graph.values.size(); ++id) graph.values[id].name = text("v", id);
    for (Node& node : graph.nodes) node.name.clear();
    for (std::size_t i = 0; i < ranks.size(); ++i) {
      auto& dimensions = graph.values[graph.inputs[i]].dimensions;
      if (!dimensions) dimensions.emplace(ranks[i]);
      // OpenVINO would take dimensions of one name to be equal, which a session does not check.
      for (Dimension& dimension : *dimensions) dimension.name.clear();
    }
    model.compiled = compiler_.compile(graph, text("openvino ", number_, " ", Ints{ranks}));
    for (std::size_t i = 0; i < ranks.size(); ++i) {
      for (const auto& port : model.compiled.inputs()) {
        if (port.get_names().contains(graph.values[graph.inputs[i]].name))
          model.inputs.emplace_back(i, port);
      }
    }
  }

  const ProviderContext& context_;
  Compiler& compiler_;
  Graph graph_;
  std::vector<std::size_t> checked_;  // positions among the inputs
  int number_;
  std::shared_ptr<const Model> only_model_;  // if the graph gives the ranks
  mutable std::mutex mutex_;
  mutable tenon::detail::PlanCache<Model> models_;
};

}  // namespace tenon::openvino::detail
