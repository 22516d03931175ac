// Everything but the operators and the file formats: include those that you use from
// <tenon/ops/...> and <tenon/io/...>.
#pragma once

#include <tenon/graph/graph_builder.hpp>
#include <tenon/kernel/call.hpp>
#include <tenon/kernel/engine.hpp>
#include <tenon/runtime/session_builder.hpp>
