#pragma once

#include <string>
#include <vector>

namespace tenon {

// A node as the session will run it, after the passes.
struct NodeInfo {
  // "#N" for the model's Nth node, if it has no name; "outer/branch/inner" in a subgraph.
  std::string name;
  std::string domain;
  std::string op_type;
  std::string types{};    // the bound constraints, such as "T=float32"
  std::string variant{};  // as the kernel reports it
  std::string unmet{};    // why an option's request was not met, if one was not
  std::vector<std::string> inputs{};
  std::vector<std::string> outputs{};
  std::string provider = "cpu";
};

}  // namespace tenon
