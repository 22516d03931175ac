// From flags to a session's inputs.
#pragma once

#include <tenon/runtime/session.hpp>

#include "commands.hpp"

namespace tenon::cli {

// From "1x128".
Shape parse_shape(std::string_view spelling);

// Adds the inputs that the flags give to `inputs`, replacing any of the same name.
std::vector<NamedTensor> gather_inputs(const Session& session, const InputFlags& flags,
                                       std::vector<NamedTensor> inputs = {});

Binding bind_inputs(const Session& session, const std::vector<NamedTensor>& inputs);

}  // namespace tenon::cli
