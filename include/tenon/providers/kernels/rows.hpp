// For kernels that combine the elements of each row. Either a whole group shares a row, or each
// work-item has its own. Only one work-item touches each element, so a kernel may work in place.
#pragma once

#include <tenon/device/map.hpp>
#include <tenon/providers/kernels/options.hpp>
#include <tenon/providers/kernels/sum.hpp>

namespace tenon::device::detail {

inline constexpr std::string_view rows_source = R"(
#define ROW (int)(get_global_id(0) / LANES)
#define LANE (int)(get_global_id(0) % LANES)
#define FOR_EACH_ELEMENT(i) for (int i = LANE; i < length; i += LANES)
#define ADD(a, b) ((a) + (b))
#define GREATER(a, b) ((a) > (b) || isnan(a) ? (a) : (b))
#define LESSER(a, b) ((a) < (b) || isnan(a) ? (a) : (b))
)";

inline constexpr std::string_view own_row_source = R"(
#define LANES 1
#define BEGIN_ROW if (ROW >= rows) return
#define ACROSS_LANES(COMBINE, value)
)";

// ACROSS_LANES leaves in each work-item's `value` the combination of them all.
inline constexpr std::string_view shared_row_source = R"(
#define LANES GROUP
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
)";

class RowLauncher {
 public:
  explicit RowLauncher(const KernelInfo& info)
      : is_local_{info.config()[tiles_option] == Tiles::local} {}

  static Source source(std::string_view kernel, std::string_view body) {
    return {kernel, {walk_source, sum_source, rows_source, body}};
  }

  // The kernel's first two parameters are `rows` and `length`. Sharing a row pays only where its
  // elements are neighbours.
  template <class... Arguments>
  void launch(Commands& commands, Source source, Index rows, Index length, bool is_dense,
              const Arguments&... arguments) const {
    if (is_local_ && is_dense && length >= plain_group / 2) {
      const auto count_groups = [rows](Index /*size*/) { return rows; };
      return commands.launch_groups(std::move(source.precede(shared_row_source)), count_groups,
                                    length >= 4096 ? 256 : 64, rows, length, arguments...);
    }
    commands.launch(std::move(source.precede(own_row_source)), rows, plain_group, rows, length,
                    arguments...);
  }

 private:
  bool is_local_;
};

}  // namespace tenon::device::detail
