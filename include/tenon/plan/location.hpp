#pragma once

#include <tenon/core/text.hpp>

namespace tenon {

// Where one argument of a step is. Sessions, devices and compiled models all read plans this way.
struct Location {
  enum class Space : std::uint8_t {
    none,  // omitted, or read only for its shape
    arena,
    // One of the run's tensors outside the arena. They are numbered from the inputs on. In a
    // provider's part, the outputs follow, and there are no others.
    tensor,
    late_tensor,  // the same, for the kernel to allocate
    constant,     // at `data`, the same in every plan
    planned,      // at `data`, computed on the host for this plan
    band,  // a few lines at a time, from the stage of its chain that `index` gives; never on a
           // device
  };

  Space space = Space::none;
  Index index = 0;   // of the tensor
  Index offset = 0;  // in bytes, from the start of the arena or the tensor
  const void* data = nullptr;
  Index bytes = 0;  // at `data`
};

}  // namespace tenon
