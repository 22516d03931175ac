// The mistakes that are caught at compile time. None of these templates is defined: taking the
// size of one puts both the mistake and the operator in the compiler's first error line, which a
// C++20 `static_assert` message alone cannot do.
#pragma once

namespace tenon::error {

template <class Op>
struct operator_needs_a_schema_a_shape_rule_and_a_kernel;

template <class Op>
struct kernel_needs_one_type_set_and_one_template_parameter_per_constraint;

template <class Op, class Type>
struct kernel_type_is_outside_the_constraint;

template <class Op, class ExpectedSignature>
struct run_signature_does_not_match_the_schema;

template <class Op, class Kernel>
struct kernel_is_not_constructible_from_kernel_info;

template <class Op, class Kernel>
struct plan_must_be_const_and_take_a_plan_context;

template <class Op, class OtherOp>
struct kernels_overlap_in_version_and_types;

template <class Op, class Type>
struct argument_type_is_outside_the_constraint;

template <class Op, class Type>
struct arguments_of_one_constraint_differ_in_type;

template <class Op>
struct arguments_do_not_match_the_inputs_and_outputs_of_the_schema;

template <class Op, class... Types>
struct no_kernel_is_built_for_these_types;

template <class Op>
struct late_outputs_need_a_session;

template <class Op>
struct functions_need_a_session;

}  // namespace tenon::error
