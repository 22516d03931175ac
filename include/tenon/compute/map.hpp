// Applies a functor, written for any vector, along rows.
#pragma once

#include <new>
#include <tenon/compute/plain_loop.hpp>
#include <tenon/compute/simd/dispatch.hpp>
#include <tenon/core/threads.hpp>

namespace tenon::compute::inline TENON_ABI {

namespace detail {

// y = functor(x). The two may be the same array.
template <class Functor>
struct MapRow {
  template <class V>
  static void run(const void* functor, const Lane<V>* x, Lane<V>* y, Index count) {
    const Functor apply = *static_cast<const Functor*>(functor);
    for_each_vector<V>(
        count, [&](Index i, auto access) { access.store(apply(access.load(x + i)), y + i); });
  }
};

}  // namespace detail

// A functor resolved for an instruction set, ready to apply to arrays of T. One member of this type
// can hold any of a kernel's variants.
template <class T>
class Map {
 public:
  Map() = default;

  template <class Functor>
  Map(const Cpu& cpu, const Functor& functor) : row_{resolve<detail::MapRow<Functor>, T>(cpu)} {
    keep(functor);
  }

  // For a plain function of arrays, which is given a copy of `state`.
  template <class State>
  Map(void (*row)(const void* state, const T* x, T* y, Index count), const State& state)
      : row_{row} {
    keep(state);
  }

  void operator()(const Threads& threads, const T* x, T* y, Index count) const {
    with(state_.data(), threads, x, y, count);
  }

  void operator()(const T* x, T* y, Index count) const { row_(state_.data(), x, y, count); }

  // Applies another value of the same functor type, for one whose state changes from run to run.
  void with(const void* functor, const Threads& threads, const T* x, T* y, Index count) const {
    threads.for_ranges(count, 1, [&](Index begin, Index end) {
      row_(functor, x + begin, y + begin, end - begin);
    });
  }

 private:
  template <class State>
  void keep(const State& state) {
    static_assert(std::is_trivially_copyable_v<State> && sizeof state <= sizeof state_,
                  "a functor's state must be a few plain values");
    new (state_.data()) State{state};
  }

  void (*row_)(const void* functor, const T* x, T* y, Index count) = nullptr;
  alignas(double) std::array<std::byte, 32> state_{};
};

// y = Functor{}(a, b). A step is 1, or 0 to repeat one element.
template <class Functor>
struct ZipRow {
  template <class V>
  static void run(const Lane<V>* a, Index a_step, const Lane<V>* b, Index b_step, Lane<V>* y,
                  Index count) {
    const auto zip = [&](const auto& left, const auto& right) {
      for_each_vector<V>(count, [&](Index i, auto access) {
        access.store(Functor{}(left(i, access), right(i, access)), y + i);
      });
    };
    const auto row = [](const Lane<V>* x) {
      return [x](Index i, auto access) { return access.load(x + i); };
    };
    const auto repeat = [](const Lane<V>* x) {
      return [value = V{*x}](Index, auto) { return value; };
    };
    if constexpr (OneLane<V>) {
      if constexpr (std::is_signed_v<Lane<V>> && sizeof(Lane<V>) >= 4) {
        if (a_step == 1 && b_step == 1)
          return for_each_independent<4>(
              count, [=](Index i) { y[i] = Functor{}(V{a[i]}, V{b[i]}).value; });
      }
      for (Index i = 0; i < count; ++i) Functor{}(V{a[i * a_step]}, V{b[i * b_step]}).store(y + i);
    } else if (a_step == 0 && b_step == 0) {
      zip(repeat(a), repeat(b));
    } else if (a_step == 0) {
      zip(repeat(a), row(b));
    } else if (b_step == 0) {
      zip(row(a), repeat(b));
    } else {
      zip(row(a), row(b));
    }
  }
};

// A resolved `ZipRow`.
template <class T>
using ZipPointer = void (*)(const T* a, Index a_step, const T* b, Index b_step, T* y, Index count);

}  // namespace tenon::compute::inline TENON_ABI
