// What a device binding needs of a provider that works on a device's buffers.
#pragma once

#include <tenon/device/backend.hpp>
#include <tenon/runtime/provider_interface.hpp>

namespace tenon::device::detail {

// The memory and kernel objects of one run at a time.
class Runner {
 public:
  virtual ~Runner() = default;

  // Readies a run, and gives its outputs' shapes as far as those are known beforehand. An input has
  // its elements only if the partition `needs_values`.
  virtual std::vector<std::optional<Shape>> prepare(std::span<const Tensor> inputs) = 0;

  // Whether that run reads the input's buffer.
  virtual bool reads(Index /*input*/) const { return true; }

  // It does not wait for anything on the stream.
  virtual void enqueue(Stream& stream, std::span<const Region> inputs,
                       std::span<const Region> outputs) = 0;

  // Once the runs have finished: throws what their kernels have reported since the last call.
  virtual void check_faults() {}
};

// A second base class for a provider that works on a device's buffers.
class OnDevice {
 public:
  virtual ~OnDevice() = default;
  // Null if it was given no device to share with the caller.
  virtual const Backend* backend() const = 0;
};

// A second base class for that provider's partitions.
class PartOnDevice : public OnDevice {
 public:
  virtual std::unique_ptr<Runner> make_runner() const = 0;
};

}  // namespace tenon::device::detail
