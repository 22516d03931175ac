#pragma once

#include <tenon/core/text.hpp>

namespace tenon {

// Where one argument of a planned step is. Sessions, devices and compiled models all read plans
// this way.
struct Location {
  // The kind of memory that holds the argument.
  enum class Space : std::uint8_t {
    none,   // omitted, or read only for its shape
    arena,  // at `offset` in the run's working memory
    // One of the run's tensors outside the arena. They are numbered from the inputs on. In a
    // provider's part, the outputs follow, and there are no others.
    tensor,
    late_tensor,  // as `tensor`, but the kernel allocates it
    constant,     // at `data`, the same in every plan
    planned,      // at `data`, computed on the host for this plan
    // Exists only a few lines at a time, from the stage of its chain that `index` gives. A device
    // never sees this.
    band,
  };

  Space space = Space::none;
  Index index = 0;   // of the tensor, or of the band's stage
  Index offset = 0;  // in bytes, from the start of the arena or the tensor
  const void* data = nullptr;
  Index bytes = 0;  // the size of what is at `data`
};

}  // namespace tenon
