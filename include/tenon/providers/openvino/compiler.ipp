// OpenVINO with its options settled: from ONNX to a compiled model, by way of the cache.
#pragma once

#include <tenon/providers/openvino/provider.hpp>
// The order matters: the header above chooses OpenCL's version.
#define OV_GPU_USE_OPENCL_HPP
#define CL_HPP_TARGET_OPENCL_VERSION CL_TARGET_OPENCL_VERSION
#include <openvino/core/version.hpp>
#include <openvino/runtime/core.hpp>
#include <openvino/runtime/intel_gpu/ocl/ocl.hpp>
#include <sstream>
#include <tenon/io/onnx.hpp>
#include <tenon/providers/opencl/device.hpp>
#include <tenon/providers/openvino/long_sums.ipp>
#include <tenon/runtime/provider_interface.hpp>

namespace tenon::openvino::detail {

class Compiler {
 public:
  Compiler(const ProviderContext& context, const Settings& settings)
      : context_{context}, device_type_{settings.config[options::device_type]} {
    const bool is_shared = settings.context != nullptr || settings.queue != nullptr;
    if (device_type_.empty()) device_type_ = is_shared ? "GPU" : "CPU";
    if (is_shared && !device_type_.starts_with("GPU"))
      fail("a context or a queue needs device_type GPU, found ", Quoted{device_type_});
    if (is_shared) shared_.emplace("auto", nullptr, settings.context, settings.queue);
    describe_device();
    has_queue_ = settings.queue != nullptr;
    if (has_queue_) remote_.emplace(core_, settings.queue);
    if (is_shared && !has_queue_) remote_.emplace(core_, settings.context);
    set_properties(settings.config);
  }

  const std::string& identity() const { return identity_; }
  const std::string& variant() const { return variant_; }

  // These two are null without a context.
  const opencl::detail::Device* shared_device() const { return shared_ ? &*shared_ : nullptr; }
  ov::intel_gpu::ocl::ClContext* remote() { return remote_ ? &*remote_ : nullptr; }
  bool has_queue() const { return has_queue_; }

  // Without CPU fallback, nodes that only move or cast int64 data, such as masks, go to OpenVINO
  // anyway, and each run checks that the data fits 32 bits. Device buffers cannot be checked.
  bool checks_inputs() const {
    return context_.config[tenon::options::disable_cpu_fallback] && !shared_;
  }

  // `key` tells the graph from the session's others.
  ov::CompiledModel compile(const Graph& graph, const std::string& key) {
    if (std::optional<ov::CompiledModel> kept = load(key)) return *kept;
    ov::CompiledModel compiled;
    tenon::detail::traced(context_.tracer, "compile", "openvino", [&] {
      const std::shared_ptr<ov::Model> model =
          core_.read_model(serialize_onnx(graph), ov::Tensor{});
      if (device_type_ == "CPU") refuse_long_sums(*model);
      compiled = remote_ ? core_.compile_model(model, *remote_, properties_)
                         : core_.compile_model(model, device_type_, properties_);
    });
    if (context_.cache.is_open()) {
      std::ostringstream stream;
      compiled.export_model(stream);
      context_.cache.add(key, std::move(stream).str());
      context_.cache.save();
    }
    return compiled;
  }

 private:
  // A name with a colon, such as "AUTO:GPU,CPU", lists several devices.
  void describe_device() {
    identity_ = text(ov::get_openvino_version().buildNumber, ", ", device_type_);
    try {
      identity_ += ", " + core_.get_property(device_type_.substr(0, device_type_.find(':')),
                                             ov::device::full_name);
    } catch (const ov::Exception&) {
      std::string known;
      for (const std::string& name : core_.get_available_devices()) append_item(known, name);
      fail("expected a device_type that OpenVINO has (", known, "), found ", Quoted{device_type_});
    }
    if (shared_) identity_ += ", " + shared_->identity();
  }

  void set_properties(ConfigOptions config) {
    // Only a single device has capabilities of its own.
    if (!config.is_set(options::precision) && device_type_.find(':') == std::string::npos)
      config.set(options::precision,
                 default_precision(core_.get_property(device_type_, ov::device::capabilities)));
    variant_ = text(device_type_, " ", config.as_text(options::precision));
    // Left to itself, OpenVINO takes 16 bits wherever the device is faster in them.
    if (const Precision precision = config[options::precision]; precision == Precision::accuracy) {
      properties_.insert(ov::hint::execution_mode(ov::hint::ExecutionMode::ACCURACY));
    } else {
      const std::array types{ov::element::f32, ov::element::f16, ov::element::bf16};
      properties_.insert(ov::hint::inference_precision(types[static_cast<int>(precision)]));
    }
    if (device_type_ == "CPU") {
      const int given = config[options::num_of_threads];
      const int threads = given > 0 ? given : context_.threads;
      properties_.insert(ov::inference_num_threads(threads));
      // Pinning is off, since the threads are shared with the host application.
      properties_.insert(ov::hint::enable_cpu_pinning(false));
      variant_ += text(" threads=", threads);
    }
    identity_ += ", " + variant_;
    if (const std::string folder{config[options::cache_dir]}; !folder.empty()) {
      tenon::detail::make_folder(folder);
      core_.set_property(ov::cache_dir(folder));
    }
  }

  // Returns nothing if the cache lacks the model, or OpenVINO rejects it.
  std::optional<ov::CompiledModel> load(const std::string& key) {
    std::optional<std::string> kept = context_.cache.find(key);
    if (!kept) return {};
    std::istringstream stream{std::move(*kept)};
    try {
      return remote_ ? core_.import_model(stream, *remote_, properties_)
                     : core_.import_model(stream, device_type_, properties_);
    } catch (const ov::Exception&) {
      return {};
    }
  }

  const ProviderContext& context_;
  std::string device_type_;
  std::optional<opencl::detail::Device> shared_;
  ov::Core core_;
  std::optional<ov::intel_gpu::ocl::ClContext> remote_;
  bool has_queue_ = false;
  ov::AnyMap properties_;
  std::string identity_;
  std::string variant_;
};

}  // namespace tenon::openvino::detail
