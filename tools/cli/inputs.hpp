// From flags to a session's inputs.
#pragma once

#include <filesystem>
#include <tenon/runtime/session.hpp>

#include "commands.hpp"

namespace tenon::cli {

// From "1x128".
Shape parse_shape(std::string_view spelling);

// A folder's input_N.pb files. Each binds by its stored name where the graph has that name, and
// otherwise by its position among the required inputs.
std::vector<NamedTensor> read_input_folder(const Session& session,
                                           const std::filesystem::path& folder);

std::vector<NamedTensor> gather_inputs(const Session& session, const InputFlags& flags);

Binding bind_inputs(const Session& session, const std::vector<NamedTensor>& inputs);

}  // namespace tenon::cli
