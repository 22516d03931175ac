// What a device's kernel is made of. Its `plan` lists launches, which each run then enqueues.
#pragma once

#include <algorithm>
#include <array>
#include <functional>
#include <mutex>
#include <tenon/core/file.hpp>
#include <tenon/device/backend.hpp>
#include <tenon/kernel/operator.hpp>

namespace tenon::device {

// Device code, with the name of the kernel to launch. Its parameters may use the macros IN, OUT and
// FAULT.
class Source {
 public:
  // `kernel` is the name of the function to launch, and the pieces are joined to make the code.
  Source(std::string_view kernel, std::initializer_list<std::string_view> pieces)
      : kernel_{kernel} {
    for (const std::string_view piece : pieces) body_ += piece;
  }

  // Defines a macro. Each set of definitions is compiled separately, so pass sizes as arguments.
  template <class Value>
  Source& define(std::string_view name, const Value& value) {
    definitions_ += tenon::text("#define ", name, " ", value, "\n");
    return *this;
  }

  // Puts more code before the pieces.
  Source& precede(std::string_view piece) {
    body_.insert(0, piece);
    return *this;
  }

  const std::string& kernel() const { return kernel_; }
  // The definitions, followed by the code.
  std::string text() const { return definitions_ + body_; }

  // Whether the code could tell how its work-items are grouped.
  bool sees_groups() const {
    const std::string code = text();
    const std::array words{"local", "_group", "barrier"};
    return std::any_of(words.begin(), words.end(),
                       [&](const char* word) { return code.find(word) != std::string::npos; });
  }

 private:
  std::string kernel_;
  std::string definitions_;
  std::string body_;
};

// A tensor that a kernel has made on the host, as by packing a constant. It moves to the device
// when it is first planned. Copies share it.
class Weights {
 public:
  Weights() = default;
  explicit Weights(Tensor values) : shared_{std::make_shared<Shared>()} {
    shared_->values = std::move(values);
  }

  explicit operator bool() const { return shared_ != nullptr; }

  // The buffer on the device, uploaded at the first call. The host's copy is then freed.
  detail::Owned on(const detail::Backend& backend) const {
    const std::lock_guard lock{shared_->mutex};
    if (shared_->values.defined())
      shared_->buffer = backend.allocate(shared_->values.bytes(), shared_->values.data());
    shared_->values = {};
    return shared_->buffer;
  }

 private:
  struct Shared {
    std::mutex mutex;
    Tensor values;
    detail::Owned buffer;
  };

  std::shared_ptr<Shared> shared_;
};

// A tensor argument of a launch, for an IN or OUT parameter. Get one from `Commands`. The default
// one is a null pointer.
struct Memory {
  enum class Kind : std::uint8_t { none, input, output, scratch, weights };

  Kind kind = Kind::none;
  DataType type = type_of<float>;
  Index position = 0;  // of the node's input or output, or of the scratch in bytes
  Index first = 0;     // elements to skip
  Weights weights{};

  // The same memory, starting `element` elements further on.
  Memory from(Index element) const { return {kind, type, position, first + element, weights}; }
};

// An argument for a FAULT parameter. If the kernel reports it, the run fails with this message.
struct Fault {
  std::string message;
};

namespace detail {

// Kernels index with `int`, which is much faster on a GPU. The margin allows for rounding up.
inline std::int32_t to_int(Index number) {
  constexpr Index most = INT32_MAX - (1 << 16);
  if (number > most || number < -most)
    fail("a device's kernels take sizes of at most ", most, ", found ", number);
  return static_cast<std::int32_t>(number);
}

}  // namespace detail

// The launches that compute one node, as a device kernel's `plan` returns them.
class Commands {
 public:
  // One launch, as the device layer reads it.
  struct Launch {
    Source source;
    Index group_size;
    std::function<Index(Index)> count_groups;  // given the size of a group
    bool takes_any_size;  // the size may be reduced, and the source reads it as GROUP
    std::vector<std::variant<Memory, Fault, std::string>> arguments;  // a string is a value's bytes
  };

  // An empty list for this node. Add to it only during `plan`.
  explicit Commands(PlanContext& node) : node_{&node} {}

  const PlanContext& node() const { return *node_; }

  // The node's input `i`, or a null pointer if it is omitted.
  Memory input(Index i) const {
    if (!node_->has_input(i)) return {};
    detail::to_int(node_->shape(i).count());
    return {Memory::Kind::input, node_->input_type(i), i};
  }

  // The node's output `i`, or a null pointer if it is omitted.
  Memory output(Index i) const {
    if (!node_->has_output(i)) return {};
    detail::to_int(node_->output_shape(i).count());
    return {Memory::Kind::output, node_->output_type(i), i};
  }

  // Reserves working memory for this many floats, for the length of the node's launches.
  Memory scratch(Index floats) {
    return {Memory::Kind::scratch, type_of<float>,
            node_->scratch<float>(detail::to_int(floats)).offset};
  }

  // Constant data as an argument, with elements of `type`.
  static Memory constant(const Weights& weights, DataType type = type_of<float>) {
    return {Memory::Kind::weights, type, 0, 0, weights};
  }

  // Launches `items` work-items along one dimension, rounded up to whole groups. An integer is
  // passed as an `int`, and a float or a plain struct as it is.
  template <class... Arguments>
  void launch(Source source, Index items, Index group_size, const Arguments&... arguments) {
    if (items == 0) return;
    if (group_size < 1) fail("expected a group of at least one work-item, found ", group_size);
    const auto count_groups = [items](Index size) { return divide_up(items, size); };
    launches_.push_back(
        {std::move(source), group_size, count_groups, false, {argument(arguments)...}});
  }

  // Launches work-items that cooperate, in groups of a size that the device can run: `group_size`,
  // divided by 4 as often as need be. The source sees that size as the macro GROUP, and
  // `count_groups` is called with it to give the number of groups.
  template <class... Arguments>
  void launch_groups(Source source, std::function<Index(Index)> count_groups, Index group_size,
                     const Arguments&... arguments) {
    if (count_groups(group_size) == 0) return;
    launches_.push_back(
        {std::move(source), group_size, std::move(count_groups), true, {argument(arguments)...}});
  }

  const std::vector<Launch>& launches() const { return launches_; }

 private:
  template <class T>
  static auto argument(const T& value) {
    if constexpr (std::same_as<T, Memory> || std::same_as<T, Fault>) {
      return value;
    } else if constexpr (std::integral<T>) {
      return std::string{tenon::detail::record_bytes(detail::to_int(value))};
    } else {
      static_assert(std::is_trivially_copyable_v<T> && !std::is_pointer_v<T> &&
                    !std::same_as<T, double>);
      return std::string{reinterpret_cast<const char*>(&value), sizeof value};
    }
  }

  PlanContext* node_;
  std::vector<Launch> launches_;
};

// The base of a device operator's `Kernel`, which must add `Commands plan(PlanContext&) const` and
// needs no `run`. One plain class serves all the operator's types, since device code is compiled at
// run time.
struct Kernel {
  static constexpr bool runs_on_device = true;
};

}  // namespace tenon::device
