// Each CASE must fail to compile, and test_compile_errors.py checks the first error. With no CASE
// the file compiles, so that each failure is due to its own mistake.
#include <tenon/kernel/call.hpp>
#include <tenon/kernel/engine.hpp>

using namespace tenon;

struct Twice {
  static constexpr auto schema =
      tenon::schema("Twice", opsets(1, 5), input("A", "T"), input("B", "T"), output("Y", "T"),
                    constraint("T", types<float, double>));
  static constexpr auto shape = same_shape_as_input;
  static constexpr auto built_for = kernel_types(types<float>);

  template <class T>
  struct Kernel {
    void run(RunContext& /*context*/, In<T> /*a*/, In<T> /*b*/, Out<T> /*y*/) const {}
  };
};

struct Mistaken : Twice {
#if CASE == 1
  static constexpr auto built_for = kernel_types(types<float, std::int16_t>);
#elif CASE == 2
  template <class T>
  struct Kernel {
    void run(RunContext& context, In<T> a, Out<T> y) const;
  };
#elif CASE == 3
  template <class T>
  struct Kernel {
    void run(RunContext& context, In<T> a, In<T> b, Out<T> y);
  };
#elif CASE == 4
  template <class T>
  struct Kernel : Twice::Kernel<T> {
    explicit Kernel(int);
  };
#elif CASE == 5
  template <class T>
  struct Kernel : Twice::Kernel<T> {
    int plan(PlanContext& node);
  };
#elif CASE == 6
  static constexpr auto built_for = kernel_types(types<float>, types<float>);
#elif CASE == 14
  static constexpr auto fuses = patterns(schema, "Add(A, C)");
#elif CASE == 15
  static constexpr auto fuses = patterns(schema, "Add(Negg(A), B)");
#endif
};

struct Shapeless {
  static constexpr auto schema = Twice::schema;
};

void use([[maybe_unused]] TensorView<float> f, [[maybe_unused]] TensorView<double> d,
         [[maybe_unused]] TensorView<short> s) {
  Engine<Mistaken>::table();
  Engine<Twice, Replace<Mistaken>>::table();
  call<Twice>(f, f, f);
#if CASE == 7
  Engine<Twice, Mistaken>::table();
#elif CASE == 8
  call<Twice>(s, s, s);
#elif CASE == 9
  call<Twice>(f, d, f);
#elif CASE == 10
  call<Twice>(d, d, d);
#elif CASE == 11
  call<Twice>(f, f);
#elif CASE == 12
  call<Twice>(f, f, TensorView<const float>{f});
#elif CASE == 13
  Engine<Shapeless>::table();
#endif
}
