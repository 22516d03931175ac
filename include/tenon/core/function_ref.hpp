#pragma once

#include <type_traits>
#include <utility>

namespace tenon {

// A non-owning reference to a callable, for use as a parameter.
template <class Signature>
class FunctionRef;

// Borrows a callable for the length of a call, without allocating.
template <class Result, class... Args>
class FunctionRef<Result(Args...)> {
 public:
  template <class Callable>
    requires std::is_invocable_r_v<Result, const Callable&, Args...>
  FunctionRef(const Callable& callable)
      : callable_{&callable}, invoke_{[](const void* target, Args... args) -> Result {
          return (*static_cast<const Callable*>(target))(std::forward<Args>(args)...);
        }} {}

  Result operator()(Args... args) const { return invoke_(callable_, std::forward<Args>(args)...); }

 private:
  const void* callable_;
  Result (*invoke_)(const void*, Args...);
};

}  // namespace tenon
