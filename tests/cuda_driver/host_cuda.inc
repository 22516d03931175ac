// What NVRTC has built in, for the host's compiler. It comes before each kernel's source, and includes
// nothing, so as to compile quickly.
struct Dimensions { unsigned x; };
struct Machine {
  Dimensions thread, block, block_size, grid_size;
  void (*meet)();                      // returns once every thread of the block has called it
  void* (*reach)(const void* pointer);  // the host's view of a device pointer
};
static const Machine* machine;

#define threadIdx machine->thread
#define blockIdx machine->block
#define blockDim machine->block_size
#define gridDim machine->grid_size
#define __shared__ static
#define __syncthreads() machine->meet()

typedef unsigned long size_t;
struct int3 { int x, y, z; };
struct alignas(16) int4 { int x, y, z, w; };
struct alignas(16) float4 { float x, y, z, w; };

inline float __uint_as_float(unsigned bits) { return __builtin_bit_cast(float, bits); }
inline unsigned __float_as_uint(float number) { return __builtin_bit_cast(unsigned, number); }
template <class T> T min(T a, T b) { return a < b ? a : b; }
template <class T> T max(T a, T b) { return a < b ? b : a; }
inline bool isnan(float x) { return __builtin_isnan(x); }
inline bool isinf(float x) { return __builtin_isinf(x); }
inline bool isfinite(float x) { return __builtin_isfinite(x); }
#define UNARY(name) static inline float name(float x) { return __builtin_##name##f(x); }
#define BINARY(name) static inline float name(float x, float y) { return __builtin_##name##f(x, y); }
UNARY(ceil) UNARY(cos) UNARY(erf) UNARY(exp) UNARY(expm1) UNARY(fabs) UNARY(floor) UNARY(log) UNARY(log1p)
UNARY(rint) UNARY(sin) UNARY(sqrt) UNARY(tanh) BINARY(fmax) BINARY(fmin) BINARY(pow)
#undef UNARY
#undef BINARY

// Scalar twins of the prelude's two instructions for tensor cores, as PTX's manual describes them.
inline unsigned pair_of_bf16(float first, float second) {
  const auto rounded = [](float x) {
    const unsigned bits = __float_as_uint(x);
    return isnan(x) ? 0x7fffU : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
  };
  return rounded(first) | rounded(second) << 16;
}

static inline void multiply_bf16(float* sums, const unsigned* a, unsigned b_near, unsigned b_far) {
  static float left[32][16][16], right[32][16][8];
  const unsigned warp = threadIdx.x / 32, group = threadIdx.x % 32 / 4, member = threadIdx.x % 4;
  const auto half = [](unsigned pair, int which) { return __uint_as_float(pair >> 16 * which << 16); };
  for (int i = 0; i < 8; ++i) left[warp][group + i / 2 % 2 * 8][member * 2 + i % 2 + i / 4 * 8] = half(a[i / 2], i % 2);
  for (int i = 0; i < 4; ++i) right[warp][member * 2 + i % 2 + i / 2 * 8][group] = half(i < 2 ? b_near : b_far, i % 2);
  machine->meet();
  for (int i = 0; i < 4; ++i) {
    for (int k = 0; k < 16; ++k) sums[i] += left[warp][group + i / 2 * 8][k] * right[warp][k][member * 2 + i % 2];
  }
  machine->meet();
}

// The driver calls a kernel through these.
template <class T> struct Parameter {
  static T read(const void* bytes) { T value; __builtin_memcpy(&value, bytes, sizeof value); return value; }
};
template <class T> struct Parameter<T*> {
  static T* read(const void* bytes) { return (T*)machine->reach(Parameter<unsigned long>::read(bytes) + (char*)0); }
};

template <class... Parameters>
void call_kernel(void (*function)(Parameters...), void* const* arguments) {
  struct InOrder { InOrder(void (*f)(Parameters...), Parameters... values) { f(values...); } };
  InOrder{function, Parameter<Parameters>::read(*arguments++)...};
}

template <class... Parameters>
static const size_t* sizes_of(void (*)(Parameters...)) {
  static const size_t sizes[]{sizeof(Parameters)..., 0};
  return sizes;
}

#define ENTRY(name)                                                                      \
  extern "C" const size_t* driver_parameters() { return sizes_of(name); }                 \
  extern "C" void driver_call(const Machine* given, void* const* arguments) {             \
    machine = given;                                                                      \
    call_kernel(name, arguments);                                                         \
  }
