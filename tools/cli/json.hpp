#pragma once

#include <nlohmann/json.hpp>

namespace tenon::cli {

using Json = nlohmann::ordered_json;

// A model's names need not be valid UTF-8, and only ASCII is sure to be inert on a terminal.
inline std::string to_text(const Json& json) {
  return json.dump(-1, ' ', true, Json::error_handler_t::replace);
}

}  // namespace tenon::cli
