// Reads what --input names.
#pragma once

#include <filesystem>
#include <tenon/runtime/session.hpp>

namespace tenon::cli {

// Null if the session cannot be fed that name.
const ValueInfo* find_input(const Session& session, std::string_view name);

// NumPy's default types are converted to the input's, with a note on standard error.
NamedTensor fitted(const Session& session, const std::string& name, const Tensor& array);

NamedTensor read_input(const Session& session, const std::string& name,
                       const std::filesystem::path& path);

// `argument` is NAME=FILE, or a .npz file alone.
std::vector<NamedTensor> read_input_argument(const Session& session, const std::string& argument);

}  // namespace tenon::cli
