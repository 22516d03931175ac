// The device layer's back end for CUDA: one GPU, with its context and streams.
#pragma once

#include <optional>
#include <tenon/providers/cuda/compiler.hpp>
#include <tenon/providers/cuda/prelude.hpp>
#include <tenon/providers/cuda/stream.hpp>

namespace tenon::cuda::detail {

// To CUDA a null stream is the legacy default stream, but to the device layer it means "unset".
inline void* handle_of(std::optional<StreamHandle> stream) {
  return !stream ? nullptr : *stream == nullptr ? pointer_to(legacy_stream) : *stream;
}

class Device final : public device::detail::Backend {
 public:
  // A stream that is not one of the default ones implies the context and the device.
  Device(std::optional<int> ordinal, void* stream) {
    if (address_of(stream) > per_thread_stream) {
      adopt_context_of(stream);
      if (ordinal && device_at(*ordinal) != id_)
        fail("option device asks for GPU ", *ordinal, ", but the given stream is another's");
    } else {
      id_ = device_at(ordinal.value_or(0));
      context_ = primary_context(id_);
    }
    const Current current{context_};
    releases_ = std::make_shared<Releases>(context_);
    private_stream_ =
        own(context_, get(driver().create_stream, stream_non_blocking), driver().destroy_stream);
    // Our own stream is a blocking one, so it stays ordered with the legacy default stream.
    stream_ = stream != nullptr
                  ? Owned{Owned{}, stream}
                  : own(context_, get(driver().create_stream, 0U), driver().destroy_stream);
  }

  StreamHandle stream() const { return static_cast<StreamHandle>(stream_.get()); }
  int multiprocessors() const { return attribute(device_multiprocessors); }
  int architecture() const { return 10 * attribute(device_major) + attribute(device_minor); }

  std::string identity() const override {
    std::array<char, 256> name{};
    driver().device_name(name.data(), name.size() - 1, id_);
    return text(name.data(), ", sm_", architecture(), ", ", get(driver().version));
  }

  Index largest_allocation() const override { return INT64_MAX; }

  // `cuMemAlloc` and `cuMemFree` may wait for all the work on the GPU.
  Owned allocate(Index bytes, const void* content) const override {
    if (bytes == 0) return {};
    const Current current{context_};
    const Owned memory{pointer_to(get(driver().allocate, bytes, private_stream_.get())),
                       [context = context_, stream = private_stream_](void* done) {
                         const Current again{context};
                         driver().free.status(address_of(done), stream.get());
                       }};
    if (content != nullptr)
      driver().copy_to_device(address_of(memory.get()), content, bytes, private_stream_.get());
    driver().wait_for_stream(private_stream_.get());
    return Releases::defer(releases_, memory);
  }

  device::detail::BoundBuffer hold(const Region& region, bool /*is_output*/) const override {
    const Current current{context_};
    const Address start = address_of(region.buffer);
    Address seen = 0;
    if (driver().pointer_attribute.status(&seen, pointer_on_device, start) != 0 || seen != start)
      fail("expected memory that the session's GPU can reach, found a pointer to other memory");
    if (const Index element = region.type.bytes(1); start % element != 0)
      fail("expected a pointer that is a multiple of ", element, " bytes");
    Address base = 0;
    std::size_t size = 0;
    if (driver().pointer_attribute.status(&base, pointer_range_start, start) == 0 &&
        driver().pointer_attribute.status(&size, pointer_range_size, start) == 0) {
      if (const auto room = static_cast<Index>(base + size - start); room < region.bytes())
        fail("expected a buffer of at least ", region.bytes(), " bytes, found one of ", room);
    }
    // All of a GPU's memory is one address space.
    return {region, {}, this, static_cast<Index>(start)};
  }

  std::unique_ptr<device::detail::Stream> open_stream(
      const device::detail::StreamChoice& choice) const override {
    const Current current{context_};
    void* chosen = choice.stream != nullptr ? choice.stream : stream_.get();
    int capture = 0;
    driver().is_capturing(chosen, &capture);
    if (capture != 0) fail("the stream is being captured, but a run is a CUDA graph of its own");
    void* context = nullptr;
    driver().context_of_stream(chosen, &context);
    if (context != context_.get())
      fail("expected a stream of the session's context, found one of another");
    if (std::count(choice.wait_for.begin(), choice.wait_for.end(), nullptr) > 0)
      fail("expected an event to wait for, found null");
    return std::make_unique<Stream>(context_, *releases_, chosen, choice.wait_for);
  }

  std::unique_ptr<device::detail::Stream> open_private_stream() const override {
    return std::make_unique<Stream>(context_, *releases_, private_stream_.get());
  }

  void wait(void* event) const override {
    const Current current{context_};
    driver().wait_for_event(event);
  }

  bool is_pending(void* event) const override {
    const Current current{context_};
    return driver().query_event.status(event) != 0;
  }

  std::string_view prelude() const override { return source_prelude; }

  Owned compile(const std::string& code, bool flush_denormals) const override {
    const Current current{context_};
    std::string binary = Compiler::compile(code, architecture(), flush_denormals);
    void* handle = get(driver().load_module, binary.c_str());
    return keep(handle, std::move(binary));
  }

  std::string binary_of(void* module) const override {
    return static_cast<Module*>(module)->binary;
  }

  Owned load(const std::string& binary, bool /*flush_denormals*/) const override {
    const Current current{context_};
    void* handle = nullptr;
    return driver().load_module.status(&handle, binary.c_str()) == 0 ? keep(handle, binary)
                                                                     : nullptr;
  }

  Owned function(void* module, const std::string& name) const override {
    const Current current{context_};
    const auto found = std::make_shared<Function>();
    found->handle =
        get(driver().find_function, static_cast<Module*>(module)->handle.get(), name.c_str());
    std::vector<std::size_t>& sizes = found->parameter_bytes;
    for (std::size_t offset = 0, size = 0;
         driver().function_parameter.status(found->handle, sizes.size(), &offset, &size) == 0;)
      sizes.push_back(size);
    return found;
  }

  Index largest_group(void* function) const override {
    const Current current{context_};
    return function == nullptr ? 1024
                               : get(driver().function_attribute, function_most_threads,
                                     static_cast<Function*>(function)->handle);
  }

 private:
  struct Module {
    Owned handle;
    std::string binary;
  };

  static int device_at(int ordinal) {
    if (const int count = get(driver().count_devices); ordinal >= count)
      fail(ErrorCode::invalid_argument, "option device asks for GPU ", ordinal,
           ", but there are only ", count);
    return get(driver().device_at, ordinal);
  }

  int attribute(int which) const { return get(driver().device_attribute, which, id_); }

  // Only a primary context can be kept alive.
  void adopt_context_of(void* stream) {
    void* handle = nullptr;
    driver().context_of_stream(stream, &handle);
    const Owned given{Owned{}, handle};
    const Current current{given};
    id_ = get(driver().current_device);
    context_ = primary_context(id_);
    if (context_ != given) context_ = given;
  }

  Owned keep(void* handle, std::string binary) const {
    return Releases::defer(
        releases_, std::make_shared<Module>(
                       Module{own(context_, handle, driver().unload_module), std::move(binary)}));
  }

  int id_ = 0;
  Owned context_;
  std::shared_ptr<Releases> releases_;
  Owned private_stream_;
  Owned stream_;
};

}  // namespace tenon::cuda::detail
