// Says what a file is, when it is not what was expected.
#pragma once

#include <algorithm>
#include <array>
#include <tenon/core/text.hpp>

namespace tenon::detail {

inline constexpr std::string_view lfs_pointer_start = "version https://git-lfs";

// Describes a file from its first bytes, for an error message. Empty if they are of no known kind.
inline std::string_view guess_file_kind(std::string_view content) {
  struct Sign {
    std::size_t at;
    std::string_view bytes;
    std::string_view verdict;
  };
  constexpr std::array<Sign, 11> signs{{
      {0, lfs_pointer_start, "it is a Git LFS pointer; fetch the file with `git lfs pull`"},
      {0, "PK\x03\x04", "it is a zip archive, such as a PyTorch checkpoint or a .npz file"},
      {0, "\x80\x02", "it is a Python pickle, such as a PyTorch checkpoint"},
      {0, "\x80\x04", "it is a Python pickle, such as a scikit-learn model"},
      {0, "\x93NUMPY", "it is a .npy file"},
      {0, "\x1f\x8b", "it is compressed with gzip"},
      {0, "\x89HDF", "it is an HDF5 file, such as a Keras model"},
      {0, "GGUF", "it is a GGUF file"},
      {4, "TFL3", "it is a TensorFlow Lite model"},
      {4, "ORTM", "it is in ONNX Runtime's own format"},
      {6, {"\0\0{\"", 4}, "it is a safetensors file, which holds weights and no graph"},
  }};
  if (content.empty()) return "it is empty";
  for (const Sign& sign : signs) {
    if (content.substr(std::min(sign.at, content.size())).starts_with(sign.bytes))
      return sign.verdict;
  }
  content.remove_prefix(std::min(content.find_first_not_of(" \t\r\n"), content.size()));
  if (content.starts_with('<')) return "it looks like a web page (HTML)";
  return content.starts_with('{') ? "it looks like JSON" : "";
}

}  // namespace tenon::detail
