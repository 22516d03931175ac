// Reads what --input names.
#pragma once

#include <tenon/runtime/session.hpp>

namespace tenon::cli {

// Null if the session cannot be fed that name.
const ValueInfo* find_input(const Session& session, std::string_view name);

// `argument` is NAME=FILE, or a .npz file alone. NumPy's default types are converted to the
// input's, with a note on standard error.
std::vector<NamedTensor> read_input_file(const Session& session, const std::string& argument);

}  // namespace tenon::cli
