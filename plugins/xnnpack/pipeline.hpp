// A `Program` that is ready for one run at a time.
#pragma once

#include <map>
#include <memory>
#include <span>
#include <tenon/core/threads.hpp>

#include "program.hpp"

namespace xnnpack {

// Each stretch of steps between two transposes is one of XNNPACK's runtimes.
class Pipeline {
 public:
  Pipeline(const Program& program, const tenon::Threads& threads);

  void run(std::span<const Tensor> inputs, std::span<Tensor> outputs);

 private:
  struct Stage {
    std::shared_ptr<xnn_runtime> runtime{};
    Step transpose{};  // used if there is no runtime
  };

  float* buffer(int operand) { return buffers_.at(operand).mutable_view<float>().data(); }
  void make_buffers(const Program& program);
  Stage make_runtime(const Program& program, std::span<const Step> steps);

  tenon::Threads threads_;
  std::vector<int> inputs_;
  std::vector<std::pair<int, Shape>> outputs_;
  // The operands that XNNPACK does not allocate itself. It reads a little past the end of a buffer,
  // so even the inputs are copied.
  std::map<int, Tensor> buffers_;
  std::vector<Stage> stages_;
};

}  // namespace xnnpack
