// The OpenVINO provider's options.
#pragma once

#include <tenon/core/config_options.hpp>

namespace tenon::openvino {

enum class Precision : std::uint8_t { fp32, fp16, bf16, accuracy };

namespace detail {
inline constexpr std::array<std::string_view, 4> precision_names{"FP32", "FP16", "BF16",
                                                                 "ACCURACY"};
}

namespace options {

inline constexpr Option<std::string_view> device_type{
    "device_type", "",
    "CPU, GPU, GPU.1, NPU and so on; by default CPU, or GPU with a context or queue"};

inline constexpr Option<Precision> precision{
    "precision", Precision::fp32, detail::precision_names,
    "What the device computes in; ACCURACY keeps the model's own types"};

inline constexpr Option<int> num_of_threads{
    "num_of_threads", 0, "Threads of the CPU device; 0 is as many as the session's"};

inline constexpr Option<std::string_view> cache_dir{"cache_dir", "",
                                                    "A folder for OpenVINO's own cache"};

inline constexpr std::array<const OptionInfo*, 4> all{&device_type, &precision, &num_of_threads,
                                                      &cache_dir};

}  // namespace options
}  // namespace tenon::openvino
