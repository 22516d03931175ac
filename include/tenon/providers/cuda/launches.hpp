// Enqueues a plan's launches: one by one the first time, and from then on as a CUDA graph. So a
// shape that comes only once pays for no graph.
#pragma once

#include <tenon/device/commands.hpp>
#include <tenon/providers/cuda/context.hpp>

namespace tenon::cuda::detail {

using device::detail::Launch;
using device::detail::Launches;

struct Function {
  void* handle;
  std::vector<std::size_t> parameter_bytes;
};

// A launch as the driver takes it. It points into the `Launch`.
class NativeLaunch {
 public:
  explicit NativeLaunch(Launch& launch) {
    const auto& function = *static_cast<const Function*>(launch.function);
    std::vector<std::size_t> sizes;
    const auto add = [&](const void* value, std::size_t bytes) {
      arguments_.push_back(const_cast<void*>(value));
      sizes.push_back(bytes);
    };
    for (const device::detail::KernelArgument& argument : launch.arguments) {
      if (argument.bytes.empty()) {
        add(&argument.buffer, sizeof argument.buffer);
        add(&argument.element, sizeof argument.element);
      } else {
        add(argument.bytes.data(), argument.bytes.size());
      }
    }
    // With mismatched arguments, the driver would read past the end of the list.
    if (sizes != function.parameter_bytes)
      fail(ErrorCode::provider, "the arguments do not match the kernel's");
    node_ = {function.handle,
             {static_cast<unsigned>(device::detail::to_int(launch.groups)), 1, 1},
             {static_cast<unsigned>(launch.group_size), 1, 1},
             0,
             arguments_.data()};
  }
  NativeLaunch(const NativeLaunch&) = delete;
  NativeLaunch& operator=(const NativeLaunch&) = delete;

  const KernelNodeParameters* node() const { return &node_; }

  void enqueue(void* stream) const {
    driver().launch_kernel(node_.function, node_.grid[0], 1, 1, node_.block[0], 1, 1, 0, stream,
                           node_.arguments, nullptr);
  }

 private:
  std::vector<void*> arguments_;
  KernelNodeParameters node_{};
};

// Calls `use(position, native)`, and names the node in an error.
template <class Use>
void for_each_launch(Launches& launches, bool only_moved, const Use& use) {
  for (std::size_t i = 0; i < launches.all.size(); ++i) {
    Launch& launch = launches.all[i];
    if (only_moved && !launch.has_moved) continue;
    try {
      use(i, NativeLaunch{launch});
    } catch (...) {
      tenon::detail::rethrow_in(std::string{launch.label});
    }
    launch.has_moved = false;
  }
}

// The graph is built node by node. Capturing a stream would disturb the caller's other threads.
class Replay {
 public:
  static void enqueue(const Owned& context, Launches& launches, void* stream) {
    // A driver's queue holds about a thousand launches and then blocks the caller, so a long plan
    // is a graph from its first run.
    if (launches.replay == nullptr && launches.all.size() > 256)
      launches.replay = std::make_shared<Replay>();
    if (launches.replay != nullptr)
      return static_cast<Replay*>(launches.replay.get())->again(context, launches, stream);
    for_each_launch(launches, false,
                    [&](std::size_t, const NativeLaunch& native) { native.enqueue(stream); });
    if (!launches.all.empty()) launches.replay = std::make_shared<Replay>();
  }

 private:
  void again(const Owned& context, Launches& launches, void* stream) {
    if (instance_ == nullptr) build(context, launches);
    // An update does not reach the runs that are enqueued already.
    for_each_launch(launches, true, [&](std::size_t i, const NativeLaunch& native) {
      driver().update_node(instance_.get(), nodes_[i], native.node());
    });
    driver().launch_graph(instance_.get(), stream);
  }

  void build(const Owned& context, Launches& launches) {
    graph_ = own(context, get(driver().create_graph, 0U), driver().destroy_graph);
    nodes_.resize(launches.all.size());
    for_each_launch(launches, false, [&](std::size_t i, const NativeLaunch& native) {
      driver().add_node(&nodes_[i], graph_.get(), i == 0 ? nullptr : &nodes_[i - 1], i == 0 ? 0 : 1,
                        native.node());
    });
    instance_ = own(context, get(driver().instantiate_graph, graph_.get(), 0ULL),
                    driver().destroy_instance);
  }

  Owned graph_;
  std::vector<void*> nodes_;
  Owned instance_;
};

}  // namespace tenon::cuda::detail
