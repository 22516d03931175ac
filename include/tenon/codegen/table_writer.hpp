// Writes the constexpr tables of a generated header, and lays out its weights on the way.
#pragma once

#include <tenon/codegen/cpp_text.hpp>
#include <tenon/codegen/static_plan.hpp>
#include <tenon/codegen/weights_writer.hpp>

namespace tenon::detail {

// The template arguments for a tensor's type and shape, such as "float, 1, 16".
inline std::string cpp_type_and_dims(const Tensor& tensor) {
  std::string list = cpp_type(tensor.type());
  for (const Index dim : tensor.shape()) append_item(list, text(dim));
  return list;
}

class TableWriter {
 public:
  TableWriter(const StaticPlan& plan, WeightsWriter& weights) : weights_{weights} {
    for (const StaticPlan::Operand& operand : plan.operands) add_operand(operand);
    constexpr std::array<std::string_view, 4> roles{"input", "output", "state", "next_state"};
    for (const StaticPlan::Port& port : plan.ports) {
      ports_ += text("    {Port::", roles[port.role], ", ", cpp_string(port.name), ", tensor<",
                     cpp_type_and_dims(port.shape), ">",
                     port.source == StaticPlan::none ? "" : ", " + address(port.source), "},\n");
    }
    ports_ = text("inline constexpr std::array<Port, ", plan.ports.size(), "> ports{{\n", ports_,
                  "}};\n");
  }

  std::string address(int operand) const {
    return operand == StaticPlan::none ? "nullptr" : "&" + names_[operand];
  }

  // The name of a table with these attributes. Nodes with equal ones share it.
  std::string attributes(const Attributes& all) {
    if (all.empty()) return "{}";
    std::string rows;
    for (const Attribute& attribute : all)
      rows += text("    {", cpp_string(attribute.name), ", ", literal(attribute), "},\n");
    return table("Literal", "attributes", all.size(), rows);
  }

  std::string tables() const {
    return text("// Where each value is: a port's number, or an offset in bytes.\n", operands_,
                "\n", lists_, lists_.empty() ? "" : "\n", ports_);
  }

 private:
  int add_operand(const StaticPlan::Operand& operand) {
    constexpr std::array<std::string_view, 4> places{"port", "weights", "arena", "band"};
    const Index where =
        operand.place == codegen::Place::weights ? weights_.add(operand.value) : operand.where;
    names_.push_back(text(cpp_identifier(operand.name), "_", names_.size()));
    std::string strides;
    for (const Index stride : operand.strides) append_item(strides, text(stride));
    const std::string view = operand.skip == 0 && strides.empty()
                                 ? ""
                                 : text(", ", operand.skip, ", ints<", strides, ">");
    operands_ += text("inline constexpr Operand ", names_.back(),
                      "{Place::", places[static_cast<int>(operand.place)], ", ", where, ", tensor<",
                      cpp_type_and_dims(operand.value), ">", view, "};\n");
    return static_cast<int>(names_.size()) - 1;
  }

  std::string table(std::string_view row_type, std::string_view stem, std::size_t size,
                    const std::string& rows) {
    const auto [entry, is_new] = tables_.try_emplace(rows, text(stem, tables_.size()));
    if (is_new) {
      lists_ += text("inline constexpr std::array<", row_type, ", ", size, "> ", entry->second,
                     size == 0 ? "{};\n" : "{{\n" + rows + "}};\n");
    }
    return entry->second;
  }

  // The length is written out, since the string may contain a zero byte.
  static std::string string_view_of(const std::string& value) {
    return text("std::string_view{", cpp_string(value), ", ", value.size(), "}");
  }

  std::string literal(const Attribute& attribute) {
    constexpr std::size_t longest_list = 16;
    const auto stored = [&](std::string_view type, const Tensor& values) {
      return text("Literal::Stored{AttributeType::", type, ", ",
                  address(add_operand({codegen::Place::weights, 0, values, attribute.name})), "}");
    };
    const Attribute::Value& value = attribute.value;
    std::string list;
    switch (attribute.type()) {
      case AttributeType::integer: return text("Index{", cpp_integer(std::get<Index>(value)), "}");
      case AttributeType::real: return cpp_float(std::get<float>(value));
      case AttributeType::string: return string_view_of(std::get<std::string>(value));
      case AttributeType::tensor: return stored("tensor", std::get<Tensor>(value));
      case AttributeType::reals: {
        const auto& reals = std::get<std::vector<float>>(value);
        return stored("reals", Tensor::of({std::ssize(reals)}, reals));
      }
      case AttributeType::integers: {
        const auto& integers = std::get<std::vector<Index>>(value);
        if (integers.size() > longest_list)
          return stored("integers", Tensor::of({std::ssize(integers)}, integers));
        for (const Index integer : integers) append_item(list, cpp_integer(integer));
        return text("ints<", list, ">");
      }
      case AttributeType::strings: {
        const auto& strings = std::get<std::vector<std::string>>(value);
        for (const std::string& one : strings) list += text("    ", string_view_of(one), ",\n");
        return table("std::string_view", "strings", strings.size(), list);
      }
      case AttributeType::type:
        return text("TypeValue{type_of<", cpp_type(std::get<TypeValue>(value).type), ">}");
      case AttributeType::graph: break;
    }
    fail("attribute ", Quoted{attribute.name}, " cannot be compiled");
  }

  WeightsWriter& weights_;
  std::vector<std::string> names_;
  std::map<std::string, std::string> tables_;  // by their rows
  std::string operands_;
  std::string lists_;
  std::string ports_;
};

}  // namespace tenon::detail
