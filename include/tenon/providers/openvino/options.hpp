// The OpenVINO provider's options.
#pragma once

#include <tenon/core/config_options.hpp>

namespace tenon::openvino {

// Values of `openvino::options::precision`. `accuracy` keeps the model's own types.
enum class Precision : std::uint8_t { fp32, fp16, bf16, accuracy };

namespace detail {
inline constexpr std::array<std::string_view, 4> precision_names{"FP32", "FP16", "BF16",
                                                                 "ACCURACY"};

// From what OpenVINO says that a device can do. An NPU has no FP32.
inline Precision default_precision(std::span<const std::string> capabilities) {
  const auto has = [&](std::string_view name) {
    return std::find(capabilities.begin(), capabilities.end(), name) != capabilities.end();
  };
  return has("FP16") && !has("FP32") ? Precision::fp16 : Precision::fp32;
}
}  // namespace detail

namespace options {

inline constexpr Option<std::string_view> device_type{
    "device_type", "",
    "CPU, GPU, GPU.1, NPU and so on; by default CPU, or GPU with a context or queue"};

inline constexpr Option<Precision> precision{"precision", Precision::fp32, detail::precision_names,
                                             "What the device computes in, by default FP16 if it "
                                             "has no FP32; ACCURACY keeps the model's own types"};

inline constexpr Option<int> num_of_threads{
    "num_of_threads", 0, "Threads of the CPU device; 0 is as many as the session's"};

inline constexpr Option<std::string_view> cache_dir{"cache_dir", "",
                                                    "A folder for OpenVINO's own cache"};

// Every option of the OpenVINO provider.
inline constexpr std::array<const OptionInfo*, 4> all{&device_type, &precision, &num_of_threads,
                                                      &cache_dir};

}  // namespace options
}  // namespace tenon::openvino
