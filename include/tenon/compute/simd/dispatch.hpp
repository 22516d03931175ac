// Picks a routine's code for an instruction set. A routine is a class with
//
//   template <class V> static void run(const Lane<V>* x, ...);
//
// written over the vocabulary that `Vec` and `Scalar` share. Resolve it in a kernel's constructor.
#pragma once

#include <tenon/compute/simd/instruction_sets.hpp>
#include <tenon/compute/simd/scalar.hpp>

#ifdef TENON_VECTOR_ISA
#include <tenon/compute/simd/vector.hpp>
// A per-ISA unit whose operators never include this header has nothing to compile.
#define TENON_HAS_ROUTINES
#endif

namespace tenon::compute::inline TENON_ABI {

// A pointer to a routine's `run` for elements of type T.
template <class Routine, class T = float>
using RoutinePointer = decltype(&Routine::template run<Scalar<T>>);

namespace detail {

template <class Routine, class Set, class Pointer = RoutinePointer<Routine>>
struct Compiled;

template <class Routine, class Set, class... Args>
struct Compiled<Routine, Set, void (*)(Args...)> {
#if defined(TENON_VECTOR_ISA) && defined(__wasm__)
  // Here `used` would also keep the linker from dropping the routine. So it marks a pointer to the
  // routine instead, in a section that LLVM never writes.
  [[gnu::flatten]] static void run(Args... args) {
    Routine::template run<Vec<float, Set>>(args...);
  }
  [[gnu::used, gnu::section("llvm.metadata")]] static constexpr auto emitted = &run;
  static_assert(emitted == &run);  // instantiates it
#elif defined(TENON_VECTOR_ISA)
  // `used` emits the routine from a per-ISA unit, where nothing that calls it is emitted. `flatten`
  // inlines every helper, so that none is left as a symbol that baseline code could share.
  [[gnu::used, gnu::flatten]] static void run(Args... args) {
    Routine::template run<Vec<float, Set>>(args...);
  }
#else
  // If the linker cannot find this, the routine's operator was not given to `tenon_add_engine`.
  static void run(Args... args);
#endif
};

}  // namespace detail

// Returns a routine's code for `cpu`. For float it uses the vectors of `cpu`'s instruction set, and
// for every other type `Scalar<T>`.
template <class Routine, class T = float>
RoutinePointer<Routine, T> resolve([[maybe_unused]] const Cpu& cpu) {
  if constexpr (std::same_as<T, float>) {
    RoutinePointer<Routine> found = nullptr;
    detail::with_instruction_set(
        cpu.isa, [&]<class Set>(Set) { found = &detail::Compiled<Routine, Set>::run; });
    return found;
  } else {
    return &Routine::template run<Scalar<T>>;
  }
}

// What a kernel for T reports as its variant.
template <class T>
std::string_view vector_name(const Cpu& cpu) {
  return std::same_as<T, float> ? tenon::detail::isa_names[static_cast<int>(cpu.isa)] : "scalar";
}

namespace detail {

// Loads and stores either whole vectors or only a row's last few elements, so that one loop body
// serves both.
template <class V, bool Whole>
struct Access {
  Index count;

  V load(const Lane<V>* from, [[maybe_unused]] Lane<V> rest = {}) const {
    if constexpr (Whole) {
      return V::load(from);
    } else {
      return V::load_first(from, count, rest);
    }
  }

  void store(V value, Lane<V>* to) const {
    if constexpr (Whole) {
      value.store(to);
    } else {
      value.store_first(to, count);
    }
  }
};

}  // namespace detail

// Calls `body(position, access)` for each vector of a row of `count` elements.
template <class V, class Body>
void for_each_vector(Index count, const Body& body) {
  Index i = 0;
  for (; i + V::lanes <= count; i += V::lanes) body(i, detail::Access<V, true>{V::lanes});
  if constexpr (V::lanes > 1) {
    if (i < count) body(i, detail::Access<V, false>{count - i});
  }
}

}  // namespace tenon::compute::inline TENON_ABI
