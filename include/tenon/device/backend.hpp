// All that the device layer needs of an API such as OpenCL or CUDA: buffers, streams, events and
// kernels.
#pragma once

#include <memory>
#include <tenon/core/data_type.hpp>
#include <tenon/core/shape.hpp>
#include <vector>

namespace tenon::device::detail {

// Owns one of the back end's objects, and `get()` is its native handle. Work that is enqueued keeps
// what it uses alive by itself.
using Owned = std::shared_ptr<void>;

// A dense tensor in a buffer. One without elements needs none.
struct Region {
  void* buffer = nullptr;
  DataType type{};
  Shape shape{};
  Index offset = 0;  // in bytes

  Index bytes() const { return type.bytes(shape.count()); }
};

// A caller's buffer, checked and held. A launch checks none of this.
struct BoundBuffer {
  Region region{};
  Owned reference{};
  const void* allocation = nullptr;  // of which the buffer may be a part
  Index start = 0;                   // of the region, in the allocation
  // A kernel may read what it has written, so it is never given a write-only buffer.
  bool is_write_only = false;

  bool is_bound() const { return region.type.defined(); }
  bool overlaps(const BoundBuffer& other) const {
    return allocation != nullptr && allocation == other.allocation &&
           std::max(start, other.start) <
               std::min(start + region.bytes(), other.start + other.region.bytes());
  }
};

// Either a value, as its bytes, or a buffer and the position in it of a tensor's first element.
struct KernelArgument {
  std::string_view bytes{};
  void* buffer = nullptr;
  Index element = 0;
};

struct Launch {
  void* function;
  Index groups;
  Index group_size;
  std::string_view label;  // names the node, for a message
  std::vector<KernelArgument> arguments;
  bool has_moved = false;  // a buffer has changed since the back end last cleared this
};

// A plan's launches, which are enqueued again and again.
struct Launches {
  std::vector<Launch> all{};
  Owned replay{};  // the back end's own state for enqueuing them faster
};

// Work that runs in the order in which it is given.
class Stream {
 public:
  virtual ~Stream() = default;

  // These two wait for the stream so far.
  virtual void write(const Region& to, const void* from) = 0;
  virtual void read(const Region& from, void* to) = 0;

  virtual void copy(const Region& from, const Region& to) = 0;
  virtual void launch(Launches& launches) = 0;

  // An event that completes with the work so far, and that other streams can wait for.
  virtual Owned record() = 0;
};

// Where a run goes, in the caller's native handles.
struct StreamChoice {
  void* stream = nullptr;  // null is the session's
  std::vector<void*> wait_for{};
};

// One device. Any thread may call it.
class Backend {
 public:
  virtual ~Backend() = default;

  // The device and its driver.
  virtual std::string identity() const = 0;

  virtual Index largest_allocation() const = 0;
  // Null for no bytes. Filling it involves none of the caller's streams.
  virtual Owned allocate(Index bytes, const void* content) const = 0;
  // It refuses a buffer that is another device's, too small, or not open to such use.
  virtual BoundBuffer hold(const Region& region, bool is_output) const = 0;

  // It refuses handles that are another device's.
  virtual std::unique_ptr<Stream> open_stream(const StreamChoice& choice) const = 0;
  // A stream that never waits for the caller's work.
  virtual std::unique_ptr<Stream> open_private_stream() const = 0;
  // It throws if the work has failed.
  virtual void wait(void* event) const = 0;
  virtual bool is_pending(void* event) const = 0;

  // Defines the macros that a `Source` may use.
  virtual std::string_view prelude() const = 0;
  virtual Owned compile(const std::string& code, bool flush_denormals) const = 0;
  virtual std::string binary_of(void* module) const = 0;
  // Null if the driver rejects the binary.
  virtual Owned load(const std::string& binary, bool flush_denormals) const = 0;
  // For use by one thread at a time.
  virtual Owned function(void* module, const std::string& name) const = 0;
  // The most work-items in a group of this function, or the device's own limit if it is null.
  virtual Index largest_group(void* function) const = 0;
};

}  // namespace tenon::device::detail
