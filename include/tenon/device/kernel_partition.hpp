// Runs a part of a graph with a device's kernels: from host memory for a session, and on the
// device's own buffers for a binding.
#pragma once

#include <tenon/device/runner.hpp>
#include <tenon/device/workspace.hpp>
#include <tenon/runtime/pool.hpp>

namespace tenon::device::detail::inline TENON_MODE {

class KernelPartition final : public PlannedPartition, public PartOnDevice {
 public:
  KernelPartition(std::string provider, DeviceProgram program, const Backend& backend,
                  Modules& modules, ProgramCache& cache)
      : provider_{std::move(provider)},
        program_{std::move(program)},
        backend_{backend},
        cache_{cache},
        scheduler_{backend, modules} {
    if (const auto& inputs = program_.fixed_inputs()) schedule_for(*inputs);
  }

  void describe(std::vector<NodeInfo>& nodes) const override {
    nodes = program_.nodes();
    for (NodeInfo& node : nodes) node.provider = provider_;
  }

  bool needs_values(Index input) const override { return program_.needs_values(input); }
  std::shared_ptr<const PartitionPlan> plan(std::span<const Tensor> inputs) const override {
    return schedule_for(inputs);
  }

  const Backend* backend() const override { return &backend_; }
  std::unique_ptr<Runner> make_runner() const override {
    return std::make_unique<OnBuffers>(*this);
  }

 private:
  // A workspace with the buffers through which tensors come from the host and go back.
  struct Staging {
    Workspace workspace;
    std::vector<GrowingBuffer> buffers{};
  };

  struct Scheduled final : PartitionPlan {
    Scheduled(const KernelPartition& owner, Schedule schedule)
        : owner{owner}, schedule{std::make_shared<const Schedule>(std::move(schedule))} {}

    std::span<const Shape> output_shapes() const override { return schedule->output_shapes; }

    void run(RunContext& /*context*/, std::span<const Tensor> inputs,
             std::span<Tensor> outputs) const override {
      const auto make = [&] {
        return std::make_unique<Staging>(Staging{{owner.backend_, owner.scheduler_}});
      };
      owner.stagings_.borrow(make,
                             [&](Staging& staging) { run_through(staging, inputs, outputs); });
    }

    void run_through(Staging& staging, std::span<const Tensor> inputs,
                     std::span<Tensor> outputs) const {
      const Backend& backend = owner.backend_;
      staging.buffers.resize(inputs.size() + outputs.size());
      const auto place = [&](std::size_t buffer, const Tensor& like) {
        return Region{staging.buffers[buffer].reserve(backend, like.bytes()).get(), like.type(),
                      like.shape()};
      };
      const std::unique_ptr<Stream> stream = backend.open_stream({});
      std::vector<Region> given(inputs.size());
      for (Index i = 0; i < std::ssize(inputs); ++i) {
        if (schedule->used_tensors.contains(i))
          stream->write(given[i] = place(i, inputs[i]), inputs[i].data());
      }
      std::vector<Region> results(outputs.size());
      for (std::size_t i = 0; i < results.size(); ++i)
        results[i] = place(inputs.size() + i, outputs[i]);
      staging.workspace.enqueue(schedule, *stream, given, results);
      for (std::size_t i = 0; i < results.size(); ++i)
        stream->read(results[i], outputs[i].mutable_data());
      backend.wait(stream->record().get());
      staging.workspace.check_faults();
    }

    const KernelPartition& owner;
    std::shared_ptr<const Schedule> schedule;
  };

  class OnBuffers final : public Runner {
   public:
    explicit OnBuffers(const KernelPartition& owner)
        : owner_{owner}, workspace_{owner.backend_, owner.scheduler_} {}

    std::vector<std::optional<Shape>> prepare(std::span<const Tensor> inputs) override {
      plan_ = owner_.schedule_for(inputs);
      return {plan_->output_shapes().begin(), plan_->output_shapes().end()};
    }
    bool reads(Index input) const override { return plan_->schedule->used_tensors.contains(input); }
    void enqueue(Stream& stream, std::span<const Region> inputs,
                 std::span<const Region> outputs) override {
      workspace_.enqueue(plan_->schedule, stream, inputs, outputs);
    }
    void check_faults() override { workspace_.check_faults(); }

   private:
    const KernelPartition& owner_;
    std::shared_ptr<const Scheduled> plan_;
    Workspace workspace_;
  };

  std::shared_ptr<const Scheduled> schedule_for(std::span<const Tensor> inputs) const {
    return std::static_pointer_cast<const Scheduled>(
        program_.plan(inputs, [&](const DevicePlan& plan) {
          auto scheduled = std::make_shared<const Scheduled>(*this, scheduler_.make(plan));
          cache_.save();
          return scheduled;
        }));
  }

  std::string provider_;
  DeviceProgram program_;
  const Backend& backend_;
  ProgramCache& cache_;
  mutable Scheduler scheduler_;
  mutable tenon::detail::Pool<Staging> stagings_;
};

}  // namespace tenon::device::detail::inline TENON_MODE
