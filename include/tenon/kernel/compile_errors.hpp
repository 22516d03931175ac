// The mistakes that are caught at compile time. None of these templates is defined: taking the
// size of one puts both the mistake and the operator in the compiler's first error line, which a
// C++20 `static_assert` message alone cannot do.
#pragma once

namespace tenon::error {

// The operator lacks a `schema`, or has neither a `shape` rule nor an `expand` function.
template <class Op>
struct operator_needs_a_schema_a_shape_rule_and_a_kernel;

// `built_for` or the parameters of `Kernel` do not match the schema's constraints in number.
template <class Op>
struct kernel_needs_one_type_set_and_one_template_parameter_per_constraint;

// `built_for` lists a type that the schema's constraint does not allow.
template <class Op, class Type>
struct kernel_type_is_outside_the_constraint;

// The kernel's `run` cannot be called with the signature that the schema implies.
template <class Op, class ExpectedSignature>
struct run_signature_does_not_match_the_schema;

// The kernel has neither a default constructor nor one that takes a `const KernelInfo&`.
template <class Op, class Kernel>
struct kernel_is_not_constructible_from_kernel_info;

// The kernel has a `plan` that cannot be called on a const kernel with a `PlanContext&`.
template <class Op, class Kernel>
struct plan_must_be_const_and_take_a_plan_context;

// Two operators of an engine serve the same nodes. To override one, list yours as `Replace<Yours>`.
template <class Op, class OtherOp>
struct kernels_overlap_in_version_and_types;

// An argument of a direct call has a type that the schema does not allow.
template <class Op, class Type>
struct argument_type_is_outside_the_constraint;

// Two arguments of a direct call share a type constraint, but have different types.
template <class Op, class Type>
struct arguments_of_one_constraint_differ_in_type;

// A direct call has too few or too many arguments, or a read-only output.
template <class Op>
struct arguments_do_not_match_the_inputs_and_outputs_of_the_schema;

// The schema allows the types of a direct call, but `built_for` leaves them out.
template <class Op, class... Types>
struct no_kernel_is_built_for_these_types;

// An operator with an `Arg::late` output cannot be called directly.
template <class Op>
struct late_outputs_need_a_session;

// An operator that expands to other operators cannot be called directly.
template <class Op>
struct functions_need_a_session;

}  // namespace tenon::error
