// A user's operator that needs every ability of a built-in one, through the public API alone.
#pragma once

#include <tenon/compute/simd/dispatch.hpp>
#include <tenon/kernel/operator.hpp>

namespace user {

using namespace tenon;

struct AddProducts {
  template <class V>
  static void run(const compute::Lane<V>* x, const compute::Lane<V>* factors, compute::Lane<V>* y,
                  Index count) {
    compute::for_each_vector<V>(count, [&](Index i, auto access) {
      access.store(fma(access.load(x + i), access.load(factors + i), access.load(y + i)), y + i);
    });
  }
};

// Y = B + alpha * (X0 + X1 + ...) / W, where W and B are rows.
struct Blend {
  static constexpr auto schema = tenon::schema(
      "Blend", opsets(1, 1), domain("user"), input("W", "T"), input("B", "T", Arg::optional),
      input("X", "T", Arg::variadic), output("Y", "T"), constraint("T", types<float, double>),
      required_attribute<float>("alpha"));

  static void shape(ShapeContext& node) {
    const Shape& row = node.shape(0);
    if (row.rank() != 1) fail("W must be a row, found ", row);
    if (node.has_input(1)) expect_shape("B", node.shape(1), row);
    const Shape rows{node.shape(2).rank() == 2 ? node.shape(2)[0] : 1, row[0]};
    for (Index i = 2; i < node.input_count(); ++i) expect_shape("X", node.shape(i), rows);
    node.set_output(0, rows);
  }

  template <class T>
  class Kernel {
   public:
    explicit Kernel(const KernelInfo& info)
        : alpha_{info.attribute("alpha", 1.0F)},
          add_{compute::resolve<AddProducts, T>(info.cpu())} {
      info.report_variant(compute::vector_name<T>(info.cpu()));
      if (const auto w = info.constant<T>(0)) {
        packed_.resize(w->size());
        invert(*w, packed_.data());
        info.release(0);
        info.report_variant("packed");
      }
    }

    Scratch<T> plan(PlanContext& node) const {
      return node.scratch<T>(packed_.empty() ? node.shape(0).count() : 0);
    }

    void run(RunContext& context, const Scratch<T>& scratch, In<T> w, OptionalIn<T> b,
             Variadic<In<T>> xs, Out<T> y) const {
      const T* factors = packed_.empty() ? invert(w, context.scratch(scratch)) : packed_.data();
      const Index length = w.size();
      context.threads().for_ranges(y.shape()[0], length, [&](Index begin, Index end) {
        for (Index at = begin * length; at < end * length; at += length) {
          for (Index i = 0; i < length; ++i) y[at + i] = b ? (*b)[i] : 0;
          for (const In<T> x : xs) add_(x.data() + at, factors, y.data() + at, length);
        }
      });
    }

   private:
    const T* invert(In<T> w, T* to) const {
      for (Index i = 0; i < w.size(); ++i) to[i] = alpha_ / w[i];
      return to;
    }

    T alpha_;
    compute::RoutinePointer<AddProducts, T> add_;
    std::vector<T> packed_;
  };
};

}  // namespace user
