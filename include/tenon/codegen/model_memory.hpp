// The memory of a compiled model: its arena, its constants and its ports.
#pragma once

#include <map>
#include <tenon/codegen/tables.hpp>
#include <tenon/codegen/weights.hpp>
#include <tenon/kernel/arguments.hpp>

namespace tenon::detail {

class ModelMemory {
 public:
  using Operand = codegen::Operand;
  using Port = codegen::Port;

  [[gnu::cold]] ModelMemory(Index arena_bytes, std::span<const Port> ports, const Weights& weights)
      : weights_{weights}, arena_{touched(arena_bytes)}, ports_(ports.size()) {
    for (std::size_t i = 0; i < ports.size(); ++i) {
      const Port& port = ports[i];
      PortState& own = ports_[i];
      own.port = &port;
      own.bytes = bytes_of(port.tensor);
      if (port.source != nullptr) attach(*port.source, own.source);
      if (port.role >= Port::state) own.data = allocate(own.bytes);
      if (port.role == Port::state) ++states_;
    }
    reset();
  }

  // Memory that lives as long as the model.
  std::byte* allocate(Index bytes) { return owned_.emplace_back(touched(bytes)).data(); }
  std::byte* arena() const { return arena_.data(); }

  // A constant's elements. The pointer is valid until `finish`.
  const std::byte* constant(const Operand& operand) const {
    return weights_->at(operand.where, bytes_of(operand.tensor));
  }

  // Makes `pointer`, which must not move, address the operand in every run.
  void attach(const Operand& operand, void*& pointer) {
    switch (operand.place) {
      case codegen::Place::port:
        ports_[operand.where].followers.emplace_back(&pointer, operand.skip);
        break;
      case codegen::Place::arena: pointer = arena() + operand.where; break;
      case codegen::Place::weights: pointer = const_cast<std::byte*>(keep(operand)); break;
      case codegen::Place::band: break;
    }
  }

  void finish() {
    weights_.reset();
    kept_.clear();
  }

  void reset() {
    for (const PortState& own : ports_) {
      if (own.port->role != Port::state || own.bytes == 0) continue;
      if (own.port->source == nullptr) {
        std::memset(own.data, 0, own.bytes);
      } else {
        std::memcpy(own.data, own.source, own.bytes);
      }
    }
  }

  void* port(Index number) const { return ports_[number].data; }

  // `given` has the inputs and then the outputs. A null input takes its default.
  void begin_run(std::span<const void* const> given) {
    for (std::size_t i = 0; i < given.size(); ++i) {
      PortState& own = ports_[i];
      own.data = given[i] == nullptr ? own.source : const_cast<void*>(given[i]);
      if (own.data == nullptr && own.bytes > 0) fail(Quoted{own.port->name}, " is null");
    }
    for (const PortState& own : ports_) {
      for (const auto& [pointer, skip] : own.followers)
        *pointer = static_cast<std::byte*>(own.data) + skip;
      if (own.is_written()) refuse_overlaps(own);
    }
  }

  void end_run() {
    for (const PortState& own : ports_) {
      if (own.is_written() && own.port->source != nullptr && own.bytes > 0)
        std::memcpy(own.data, own.source, own.bytes);
    }
    // The last ports are the states, followed by their next values in the same order.
    for (Index i = 1; i <= states_; ++i)
      std::swap(ports_.end()[-i].data, ports_.end()[-i - states_].data);
  }

 private:
  struct PortState {
    bool is_written() const { return port->role == Port::output || port->role == Port::next_state; }

    const Port* port = nullptr;
    Index bytes = 0;
    void* data = nullptr;
    void* source = nullptr;
    std::vector<std::pair<void**, Index>> followers;
  };

  static Index bytes_of(const codegen::TensorType& tensor) {
    return tensor.type.bytes(Shape{tensor.dims}.count());
  }

  // Writing to each page now spares the first run the page faults.
  static Buffer touched(Index bytes) {
    Buffer buffer{bytes};
    std::memset(buffer.data(), 0, bytes);
    return buffer;
  }

  const std::byte* keep(const Operand& operand) {
    if (weights_->outlives_models()) return constant(operand);
    const Index bytes = bytes_of(operand.tensor);
    std::byte*& copy = kept_[{operand.where, bytes}];
    if (copy == nullptr) {
      copy = allocate(bytes);
      std::memcpy(copy, constant(operand), bytes);
    }
    return copy;
  }

  void refuse_overlaps(const PortState& written) const {
    const auto ours = reinterpret_cast<std::uintptr_t>(written.data);
    for (const PortState& other : ports_) {
      const auto theirs = reinterpret_cast<std::uintptr_t>(other.data);
      if (&other == &written || other.bytes == 0 || written.bytes == 0) continue;
      if (ours < theirs + other.bytes && theirs < ours + written.bytes) {
        fail("the memory of output ", Quoted{written.port->name}, " overlaps that of ",
             Quoted{other.port->name});
      }
    }
  }

  std::optional<Weights> weights_;
  Buffer arena_;
  std::vector<PortState> ports_;
  Index states_ = 0;
  std::vector<Buffer> owned_;
  std::map<std::pair<Index, Index>, std::byte*> kept_;  // by offset and size
};

}  // namespace tenon::detail
