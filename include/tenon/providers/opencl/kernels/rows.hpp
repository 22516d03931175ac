// For kernels that combine the elements of each row. A whole group shares a row, or else each
// work-item has its own. An element is only ever touched by one of them, so rows may be in place.
#pragma once

#include <tenon/providers/opencl/kernels/sum.hpp>
#include <tenon/providers/opencl/map.hpp>
#include <tenon/providers/opencl/options.hpp>

namespace tenon::opencl::detail {

inline constexpr std::string_view rows_source = R"(
#define ROW (int)(get_global_id(0) / LANES)
#define LANE (int)(get_local_id(0) % LANES)
#define FOR_EACH_ELEMENT(i) for (int i = LANE; i < length; i += LANES)

#define ADD(a, b) ((a) + (b))
#define GREATER(a, b) ((a) > (b) || isnan(a) ? (a) : (b))
#define LESSER(a, b) ((a) < (b) || isnan(a) ? (a) : (b))

// Leaves in each work-item's `value` the combination of them all.
#if LANES == 1
#define BEGIN_ROW if (ROW >= rows) return
#define ACROSS_LANES(COMBINE, value)
#else
#define BEGIN_ROW local float parts[LANES]
#define ACROSS_LANES(COMBINE, value)                                        \
  parts[LANE] = value;                                                      \
  barrier(CLK_LOCAL_MEM_FENCE);                                             \
  for (int gap = LANES / 2; gap > 0; gap /= 2) {                            \
    if (LANE < gap) parts[LANE] = COMBINE(parts[LANE], parts[LANE + gap]);  \
    barrier(CLK_LOCAL_MEM_FENCE);                                           \
  }                                                                         \
  value = parts[0];                                                         \
  barrier(CLK_LOCAL_MEM_FENCE)
#endif
)";

class RowLauncher {
 public:
  explicit RowLauncher(const KernelInfo& info)
      : is_local_{info.config()[options::tiles] == Tiles::local} {}

  static Source source(std::string_view kernel, std::string_view body) {
    return {kernel, {walk_source, sum_source, rows_source, body}};
  }

  // The kernel's first two parameters are `rows` and `length`. Sharing a row pays only where its
  // elements are neighbours.
  template <class... Arguments>
  void launch(Commands& commands, Source source, Index rows, Index length, bool is_dense,
              const Arguments&... arguments) const {
    const Index lanes = is_local_ && is_dense && length >= plain_group / 2 ? plain_group : 1;
    commands.launch(std::move(source.define("LANES", lanes)), rows * lanes, plain_group, rows,
                    length, arguments...);
  }

 private:
  bool is_local_;
};

}  // namespace tenon::opencl::detail
