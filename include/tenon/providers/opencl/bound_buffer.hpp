// A caller's buffer, checked and held. A launch checks none of this.
#pragma once

#include <tenon/providers/opencl/chain.hpp>

namespace tenon::opencl::detail {

class BoundBuffer {
 public:
  BoundBuffer() = default;

  BoundBuffer(const Device& device, const DeviceTensor& tensor, bool is_output) : tensor_{tensor} {
    if (!tensor.type.is_plain()) fail("a buffer cannot hold ", tensor.type);
    if (tensor.buffer == nullptr) {
      if (tensor.bytes() > 0) fail("expected a buffer of ", tensor.bytes(), " bytes, found null");
      return;
    }
    if (info<cl_context>(CL_MEM_CONTEXT) != device.context())
      fail("expected a buffer of the session's context, found one of another");
    if (info<cl_mem_object_type>(CL_MEM_TYPE) != CL_MEM_OBJECT_BUFFER)
      fail("expected a buffer, found an image");
    const Index element = tensor.type.bytes(1);
    if (tensor.offset < 0 || tensor.offset % element != 0)
      fail("expected an offset that is a multiple of ", element, " bytes, found ", tensor.offset);
    const auto size = static_cast<Index>(info<std::size_t>(CL_MEM_SIZE));
    if (const Index end = checked_add(tensor.offset, tensor.bytes()); end > size)
      fail("expected a buffer of at least ", end, " bytes, found one of ", size);
    const auto flags = info<cl_mem_flags>(CL_MEM_FLAGS);
    is_write_only_ = (flags & CL_MEM_WRITE_ONLY) != 0;
    if (is_output && (flags & CL_MEM_READ_ONLY) != 0) fail("the buffer is CL_MEM_READ_ONLY");
    if (!is_output && is_write_only_) fail("the buffer is CL_MEM_WRITE_ONLY");
    auto* const parent = info<cl_mem>(CL_MEM_ASSOCIATED_MEMOBJECT);
    whole_ = parent != nullptr ? parent : tensor.buffer;
    start_ = tensor.offset + static_cast<Index>(info<std::size_t>(CL_MEM_OFFSET));
    reference_ = Handle<cl_mem>::share(tensor.buffer);
  }

  bool is_bound() const { return tensor_.type.defined(); }
  const DeviceTensor& tensor() const { return tensor_; }
  // A kernel may read what it has written, so none is given such a buffer.
  bool is_write_only() const { return is_write_only_; }

  bool overlaps(const BoundBuffer& other) const {
    return whole_ != nullptr && whole_ == other.whole_ &&
           std::max(start_, other.start_) <
               std::min(start_ + tensor_.bytes(), other.start_ + other.tensor_.bytes());
  }

 private:
  template <class T>
  T info(cl_mem_info name) const {
    return query<T>(api().clGetMemObjectInfo, tensor_.buffer, name);
  }

  DeviceTensor tensor_;
  Handle<cl_mem> reference_;
  cl_mem whole_ = nullptr;  // of which a sub-buffer is a part
  Index start_ = 0;         // in the whole
  bool is_write_only_ = false;
};

}  // namespace tenon::opencl::detail
