#pragma once

#include <tenon/kernel/operator.hpp>

namespace tenon::ops::inline TENON_ABI::detail {

// Which blocks of keys each block of queries sees, as compressed sparse rows. Head h uses layout h
// modulo the number of layouts.
struct SparseLayout {
  In<std::int32_t> rows;
  In<std::int32_t> columns;
  Index block;

  // Checks the two tables, which are inputs `first` and `first + 1`.
  static void check(const ShapedNode& node, Index first, Index keys) {
    const auto size = node.attribute<Index>("sparse_block_size");
    if (size < 1) fail("attribute 'sparse_block_size' must be positive, found ", size);
    const Shape& starts = node.shape(first);
    expect_rank("block_row_indices", starts, 2);
    expect_rank("block_col_indices", node.shape(first + 1), 2);
    if (starts[0] == 0 || starts[0] != node.shape(first + 1)[0] ||
        starts[1] <= divide_up(keys, size))
      fail("layouts of shapes ", starts, " and ", node.shape(first + 1), " do not cover ", keys,
           " keys");
  }

  void hide(Index head, Index position, Index key, std::span<float> addends) const {
    const Index layout = head % rows.shape()[0];
    // Only padding can lie beyond the last row.
    const Index row = layout * rows.shape()[1] + std::min(position / block, rows.shape()[1] - 2);
    const Index length = columns.shape()[1];
    if (rows[row] < 0 || rows[row] > rows[row + 1] || rows[row + 1] > length)
      fail("block_row_indices must rise from 0 to at most ", length);
    const std::int32_t* first = columns.data() + layout * length + rows[row];
    const std::int32_t* last = columns.data() + layout * length + rows[row + 1];
    for (Index i = 0, count = 0; i < std::ssize(addends); i += count) {
      count = std::min<Index>(std::ssize(addends) - i, block - (key + i) % block);
      if (std::find(first, last, (key + i) / block) == last)
        std::fill_n(&addends[i], count, -INFINITY);
    }
  }
};

}  // namespace tenon::ops::inline TENON_ABI::detail
