// Everything but the operators, whose headers are in <tenon/ops/...>. Only a program that calls the
// ONNX functions needs to link tenon::onnx.
#pragma once

#include <tenon/graph/graph_builder.hpp>
#include <tenon/graph/last_token.hpp>
#include <tenon/io/onnx.hpp>
#include <tenon/kernel/call.hpp>
#include <tenon/kernel/engine.hpp>
#include <tenon/runtime/session_builder.hpp>
