// Runs a part of a graph with the OpenCL kernels.
#pragma once

#include <tenon/providers/opencl/on_queue.hpp>
#include <tenon/providers/opencl/schedule.hpp>
#include <tenon/runtime/pool.hpp>

namespace tenon::opencl::detail::inline TENON_MODE {

class KernelPartition final : public PartitionOnQueue {
 public:
  KernelPartition(Graph part, KernelTable::Entries kernels, const ProviderContext& context,
                  const ConfigOptions& config, const Device& device, Programs& programs)
      : device_{device},
        cache_{context.cache},
        output_types_{output_types(part)},
        program_{std::move(part), kernels, context, config},
        scheduler_{device, programs} {
    if (program_.fixed_inputs()) schedule_for(*program_.fixed_inputs());
  }

  void run(std::span<const Tensor> inputs, std::span<Tensor> outputs) const override {
    const auto make = [&] { return std::make_unique<Staging>(*this, inputs.size()); };
    stagings_.borrow(make, [&](Staging& staging) { staging.run(inputs, outputs); });
  }

  void describe(std::vector<NodeInfo>& nodes) const override {
    nodes = program_.nodes();
    for (NodeInfo& node : nodes) node.provider = "opencl";
  }

  bool needs_values(Index input) const override { return program_.needs_values(input); }
  const Device* device() const override { return &device_; }
  std::unique_ptr<Runner> make_runner() const override {
    return std::make_unique<Workspace>(*this);
  }

 private:
  // Setting a kernel object's arguments is not thread-safe, so each workspace has its own.
  class Workspace final : public Runner {
   public:
    explicit Workspace(const KernelPartition& owner) : owner_{owner} {}

    std::vector<std::optional<Shape>> prepare(std::span<const Tensor> inputs) override {
      schedule_ = owner_.schedule_for(inputs);
      return {schedule_->output_shapes.begin(), schedule_->output_shapes.end()};
    }

    bool reads(Index input) const override { return schedule_->read_inputs.contains(input); }

    void enqueue(Chain& chain, std::span<const DeviceTensor> inputs,
                 std::span<const DeviceTensor> outputs) override {
      const cl_int no_fault = 0;
      if (schedule_->can_fault && !fault_)
        fault_ = owner_.device_.allocate(sizeof no_fault, &no_fault);
      const Bases bases{inputs, outputs, arena_.reserve(owner_.device_, schedule_->arena_bytes)};
      for (const Schedule::Call& call : schedule_->calls) {
        try {
          chain.add("launch the kernel", api().clEnqueueNDRangeKernel, bind(call, bases), 1,
                    nullptr, &call.items, &call.group_size);
        } catch (...) {
          tenon::detail::rethrow_in(call.label);
        }
      }
    }

    void check_faults() override {
      if (!fault_) return;
      Tensor code;
      Chain{owner_.device_.own_queue()}.read({fault_.get(), type_of<cl_int>}, code);
      if (code.view<cl_int>()[0] == 0) return;
      fault_ = {};
      fail(owner_.scheduler_.fault_message(code.view<cl_int>()[0]));
    }

   private:
    struct Bases {
      std::span<const DeviceTensor> inputs;
      std::span<const DeviceTensor> outputs;
      cl_mem arena;
    };

    std::pair<cl_mem, cl_long> resolve(const Schedule::Pointer& pointer, const Bases& bases) const {
      using enum Schedule::Pointer::Base;
      if (pointer.base == fixed) return {pointer.buffer.get(), pointer.element};
      if (pointer.base == arena) return {bases.arena, pointer.element};
      if (pointer.base == fault) return {fault_.get(), pointer.element};
      const DeviceTensor& tensor =
          (pointer.base == input ? bases.inputs : bases.outputs)[pointer.position];
      return {tensor.buffer, tensor.offset / pointer.element_bytes + pointer.element};
    }

    cl_kernel bind(const Schedule::Call& call, const Bases& bases) {
      const Program& program = *call.program;
      Handle<cl_kernel>& kernel = kernels_[&program];
      if (!kernel) {
        kernel = create(text("find kernel ", program.kernel), api().clCreateKernel,
                        program.handle.get(), program.kernel.c_str());
      }
      cl_uint next = 0;
      const auto set = [&](const void* value, std::size_t bytes) {
        check(api().clSetKernelArg(kernel.get(), next++, bytes, value), "set an argument");
      };
      for (const auto& argument : call.arguments) {
        if (const auto* bytes = std::get_if<std::string>(&argument)) {
          set(bytes->data(), bytes->size());
          continue;
        }
        const auto [buffer, element] = resolve(std::get<Schedule::Pointer>(argument), bases);
        set(&buffer, sizeof(cl_mem));
        set(&element, sizeof element);
      }
      return kernel.get();
    }

    const KernelPartition& owner_;
    std::shared_ptr<const Schedule> schedule_;
    std::map<const Program*, Handle<cl_kernel>> kernels_;
    GrowingBuffer arena_;
    Handle<cl_mem> fault_;
  };

  // A workspace with the buffers through which tensors come from the host and go back.
  class Staging {
   public:
    Staging(const KernelPartition& owner, std::size_t inputs)
        : owner_{owner}, workspace_{owner}, buffers_(inputs + owner.output_types_.size()) {}

    void run(std::span<const Tensor> inputs, std::span<Tensor> outputs) {
      const std::vector<std::optional<Shape>> shapes = workspace_.prepare(inputs);
      Chain chain{owner_.device_.queue()};
      std::vector<DeviceTensor> given(inputs.size());
      for (Index i = 0; i < std::ssize(inputs); ++i) {
        if (!workspace_.reads(i)) continue;
        given[i] = place(i, inputs[i].type(), inputs[i].shape());
        chain.write(given[i], inputs[i].data());
      }
      std::vector<DeviceTensor> results(outputs.size());
      for (std::size_t i = 0; i < results.size(); ++i)
        results[i] = place(inputs.size() + i, owner_.output_types_[i], *shapes[i]);
      workspace_.enqueue(chain, given, results);
      for (std::size_t i = 0; i < results.size(); ++i) chain.read(results[i], outputs[i]);
      wait_for(chain.finish().get());
      workspace_.check_faults();
    }

   private:
    DeviceTensor place(std::size_t buffer, DataType type, const Shape& shape) {
      return {buffers_[buffer].reserve(owner_.device_, type.bytes(shape.count())), type, shape};
    }

    const KernelPartition& owner_;
    Workspace workspace_;
    std::vector<GrowingBuffer> buffers_;
  };

  static std::vector<DataType> output_types(const Graph& part) {
    std::vector<DataType> all(part.outputs.size());
    for (std::size_t i = 0; i < all.size(); ++i) all[i] = part.values[part.outputs[i]].type;
    return all;
  }

  std::shared_ptr<const Schedule> schedule_for(std::span<const Tensor> inputs) const {
    return std::static_pointer_cast<const Schedule>(
        program_.plan(inputs, [&](const DevicePlan& plan) {
          auto schedule = std::make_shared<const Schedule>(scheduler_.make(plan));
          cache_.save();
          return schedule;
        }));
  }

  const Device& device_;
  ProgramCache& cache_;
  std::vector<DataType> output_types_;
  DeviceProgram program_;
  mutable Scheduler scheduler_;
  mutable tenon::detail::Pool<Staging> stagings_;
};

}  // namespace tenon::opencl::detail::inline TENON_MODE
