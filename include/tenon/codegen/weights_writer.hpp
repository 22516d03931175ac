#pragma once

#include <tenon/codegen/weights.hpp>
#include <tenon/core/output_file.hpp>
#include <tenon/core/tensor.hpp>

namespace tenon::detail {

// Lays out a weights file. It shares the tensors rather than copying them.
class WeightsWriter {
 public:
  static FileKind kind() {
    static constexpr WeightsHeader header;
    return FileKind::starting_with("the weights of a compiled model",
                                   {header.magic.data(), header.magic.size()});
  }

  // Returns the tensor's offset.
  Index add(const Tensor& tensor) {
    const Index offset = header_.bytes;
    tensors_.push_back(tensor);
    header_.bytes += round_up(tensor.bytes(), buffer_alignment);
    emit(tensor, [&](std::string_view bytes) { checksum_.add(bytes); });
    header_.checksum = checksum_.value();
    return offset;
  }

  std::uint64_t checksum() const { return header_.checksum; }

  void write(OutputFile& file) const {
    file.write(record_bytes(header_));
    for (const Tensor& tensor : tensors_)
      emit(tensor, [&](std::string_view bytes) { file.write(bytes); });
  }

 private:
  static void emit(const Tensor& tensor, FunctionRef<void(std::string_view)> take) {
    take({static_cast<const char*>(tensor.data()), static_cast<std::size_t>(tensor.bytes())});
    take(std::string(round_up(tensor.bytes(), buffer_alignment) - tensor.bytes(), '\0'));
  }

  std::vector<Tensor> tensors_;
  Checksum checksum_;
  WeightsHeader header_{.bytes = sizeof(WeightsHeader), .checksum = Checksum{}.value()};
};

}  // namespace tenon::detail
