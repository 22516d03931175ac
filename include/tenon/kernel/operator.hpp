// Everything needed to declare an operator. docs/kernels.md walks through it.
#pragma once

#include <tenon/kernel/function_builder.hpp>
#include <tenon/kernel/kernel_info.hpp>
#include <tenon/kernel/operator_list.hpp>
#include <tenon/kernel/pattern.hpp>
#include <tenon/kernel/pinned.hpp>
#include <tenon/kernel/reach.hpp>
#include <tenon/kernel/run_context.hpp>
#include <tenon/kernel/schema.hpp>
#include <tenon/kernel/shape_rule.hpp>
#include <tenon/kernel/workload.hpp>
