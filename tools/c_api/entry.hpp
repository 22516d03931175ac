// Makes an entry of the C table from a function that throws.
#pragma once

#include <onnxruntime_c_api.h>

#include <span>
#include <string>
#include <tenon/core/error.hpp>
#include <type_traits>

struct OrtStatus {
  OrtErrorCode code;
  std::string message;
};

namespace tenon::c_api {

OrtStatus* make_status(OrtErrorCode code, const char* message) noexcept;

// For use in a `catch (...)`.
OrtStatus* current_status() noexcept;

// A client's pointer. Converting it to a reference or to text throws if it is null.
template <class T>
struct Pointer {
  operator T*() const { return address; }

  operator T&() const {
    if (address == nullptr) fail("a pointer that the call needs is null");
    return *address;
  }

  operator std::string_view() const
    requires std::same_as<T, const char>
  {
    return &operator T&();
  }

  T* address;
};

template <class T>
auto received(T argument) {
  using Target = std::remove_pointer_t<T>;
  if constexpr (std::is_pointer_v<T> && std::is_object_v<Target>) {
    return Pointer<Target>{argument};
  } else {
    return argument;
  }
}

template <class Body, class... Arguments>
constexpr auto guarded(OrtStatus* (* /*like*/)(Arguments...)) {
  return +[](Arguments... arguments) noexcept -> OrtStatus* {
    try {
      Body{}(received(arguments)...);
      return nullptr;
    } catch (...) {
      return current_status();
    }
  };
}

// The body is a lambda without captures.
template <class Entry, class Body>
void define(Entry& entry, Body /*body*/) {
  entry = guarded<Body>(Entry{});
}

// Defines entries that do nothing, for settings that only tune ONNX Runtime's internals.
template <class... Entries>
void accept(Entries&... entries) {
  (define(entries, [](auto... /*arguments*/) {}), ...);
}

template <class Object>
void define_release(void (*&entry)(Object*)) {
  entry = [](Object* object) { delete object; };
}

// A client's array.
template <class T>
std::span<T> items(T* first, std::size_t count) {
  if (first == nullptr && count > 0) fail("an array of ", count, " items is null");
  return {first, count};
}

template <class T>
T& needed(T* address) {
  return Pointer<T>{address};
}

// Each fills in its own part of the table.
void define_memory(OrtApi& api);
void define_type_info(OrtApi& api);
void define_values(OrtApi& api);
void define_strings(OrtApi& api);
void define_options(OrtApi& api);
void define_sessions(OrtApi& api);
void define_metadata(OrtApi& api);
void define_runs(OrtApi& api);

}  // namespace tenon::c_api
