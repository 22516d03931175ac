// Work on one CUDA stream, for as long as one call enqueues it.
#pragma once

#include <tenon/providers/cuda/launches.hpp>

namespace tenon::cuda::detail {

using device::detail::Region;

class Stream final : public device::detail::Stream {
 public:
  Stream(const Owned& context, Releases& releases, void* handle, std::span<void* const> events = {})
      : context_{context}, current_{context}, releases_{releases}, handle_{handle} {
    for (void* event : events) driver().follow_event(handle, event, 0);
  }

  // After an error, what was enqueued still needs its memory.
  ~Stream() override {
    if (has_work_) driver().wait_for_stream.status(handle_);
  }
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;

  void write(const Region& to, const void* from) override {
    if (to.bytes() == 0) return;
    driver().copy_to_device(start_of(to), from, to.bytes(), handle_);
    driver().wait_for_stream(handle_);
  }

  void read(const Region& from, void* to) override {
    if (from.bytes() == 0) return;
    driver().copy_to_host(to, start_of(from), from.bytes(), handle_);
    driver().wait_for_stream(handle_);
  }

  void copy(const Region& from, const Region& to) override {
    has_work_ = true;
    if (from.bytes() > 0) driver().copy(start_of(to), start_of(from), from.bytes(), handle_);
  }

  void launch(Launches& launches) override {
    has_work_ = true;
    Replay::enqueue(context_, launches, handle_);
  }

  Owned record() override {
    Owned event =
        own(context_, get(driver().create_event, event_without_timing), driver().destroy_event);
    driver().record_event(event.get(), handle_);
    releases_.add_run(event);
    has_work_ = false;
    return event;
  }

 private:
  static Address start_of(const Region& region) {
    return address_of(region.buffer) + region.offset;
  }

  const Owned& context_;
  Current current_;
  Releases& releases_;
  void* handle_;
  bool has_work_ = false;
};

}  // namespace tenon::cuda::detail
