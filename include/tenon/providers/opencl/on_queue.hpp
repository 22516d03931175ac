// What `opencl::Binding` needs of a provider that works on OpenCL buffers.
#pragma once

#include <tenon/providers/opencl/chain.hpp>
#include <tenon/runtime/provider_interface.hpp>

namespace tenon::opencl::detail {

// The memory and kernel objects of one run at a time.
class Runner {
 public:
  virtual ~Runner() = default;

  // Readies a run, and gives its outputs' shapes as far as those are known beforehand. An input has
  // its elements only if the partition `needs_values`.
  virtual std::vector<std::optional<Shape>> prepare(std::span<const Tensor> inputs) = 0;

  // Whether that run reads the input's buffer.
  virtual bool reads(Index /*input*/) const { return true; }

  // It does not wait for anything on the chain.
  virtual void enqueue(Chain& chain, std::span<const DeviceTensor> inputs,
                       std::span<const DeviceTensor> outputs) = 0;

  // Once the runs have finished: throws what their kernels have reported since the last call.
  virtual void check_faults() {}
};

class PartitionOnQueue : public Partition {
 public:
  virtual bool needs_values(Index /*input*/) const { return false; }
  virtual std::unique_ptr<Runner> make_runner() const = 0;

  // Null if it was given no context to work in.
  virtual const Device* device() const = 0;
};

class ProviderOnQueue : public Provider {
 public:
  virtual const Device* device() const = 0;
};

}  // namespace tenon::opencl::detail
