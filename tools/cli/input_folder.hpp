// Reads what --input-dir names.
#pragma once

#include <filesystem>
#include <tenon/runtime/session.hpp>

namespace tenon::cli {

struct InputFolder {
  std::vector<NamedTensor> inputs;
  std::string stray_file;  // one that holds a value, but whose name is no input's or output's
};

// A .npy, .npz or .pb file feeds the input that it is named after. One named input_N binds by its
// stored name where the graph has that name, and otherwise to the required input at position N.
InputFolder read_input_folder(const Session& session, const std::filesystem::path& folder);

}  // namespace tenon::cli
