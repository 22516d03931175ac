// Operators that look each element up in a list.
#pragma once

#include <tenon/ops/common/elements.hpp>
#include <tenon/ops/ml/ml_schema.hpp>

namespace tenon::ops::inline TENON_ABI {
namespace detail {

class LabelKernel {
 public:
  LabelKernel(const KernelInfo& info, const Tensor& keys, Tensor values)
      : values_{std::move(values)} {
    const DataType type = values_.type();
    if (keys.type() != info.input_type(0))
      fail("the keys must be of the input's type, ", info.input_type(0), ", found ", keys);
    if (keys.size() != values_.size())
      fail("expected as many values as keys, found ", values_.size(), " and ", keys.size());
    keys_ = Lookup{keys};
    const bool is_text = !type.is_plain();
    const bool is_integer = integer_types.contains(type);
    fallback_ = first_list(info.attributes(), {"default_tensor", is_text      ? "default_string"
                                                                 : is_integer ? "default_int64"
                                                                              : "default_float"});
    if (!fallback_.defined())
      fallback_ = is_text ? Tensor::scalar<std::string>("_Unused")
                          : Tensor::scalar(is_integer ? -1.0 : -0.0);
    fallback_ = converted(fallback_, type);
  }

  void run(RunContext& /*context*/, In<Any> x, Out<Any> y) const {
    compute::with_element_size(y.type(), [&]<class T>(T*) {
      const auto* values = static_cast<const T*>(values_.data());
      for (Index i = 0; i < x.size(); ++i) {
        const Index found = keys_.find(x, i);
        reinterpret_cast<T*>(y.data())[i] =
            found < 0 ? *static_cast<const T*>(fallback_.data()) : values[found];
      }
    });
  }

 private:
  Lookup keys_;
  Tensor values_;
  Tensor fallback_;
};

// The base of the operators that map strings to integers, or integers to strings.
struct TwoWayMapping {
  static constexpr auto shape = same_shape_as_input;

  static DataType other_type(DataTypes inputs, const Attributes& /*attributes*/) {
    return inputs[0].is_plain() ? type_of<std::string> : type_of<Index>;
  }

  template <class... Parts>
  static consteval auto schema_for(std::string_view name, OpsetRange opsets,
                                   const Parts&... parts) {
    return schema(name, opsets, domain("ai.onnx.ml"), input("X", "T1"), output("Y", "T2"),
                  constraint("T1", label_types), constraint("T2", label_types).deduced(other_type),
                  attribute<Index>("default_int64"), attribute<std::string_view>("default_string"),
                  parts...);
  }

  // The keys or values of this type. Without a list of integers, a string maps to its index.
  static Tensor list_of(const KernelInfo& info, DataType type) {
    Tensor words = needed_list(info.attributes(), {"cats_strings", "classes_strings"});
    if (!type.is_plain()) return words;
    if (info.lenient().has_attribute("cats_strings"))
      return needed_list(info.attributes(), {"cats_int64s"});
    Tensor positions{type, words.shape()};
    for (Index i = 0; i < positions.size(); ++i)
      static_cast<Index*>(positions.mutable_data())[i] = i;
    return positions;
  }

  struct Kernel : LabelKernel {
    explicit Kernel(const KernelInfo& info)
        : LabelKernel{info, list_of(info, info.input_type(0)), list_of(info, info.output_type(0))} {
    }
  };
};

}  // namespace detail

struct CategoryMapper : detail::TwoWayMapping {
  static constexpr auto schema =
      schema_for("CategoryMapper", opsets(1, 5), attribute<Ints>("cats_int64s"),
                 attribute<Strings>("cats_strings"));

  static Workload workload() {
    return {.attributes = {{"cats_int64s", {1, 2}},
                           {"cats_strings", std::vector<std::string>{"a", "b"}}}};
  }
};

struct LabelEncoder1 : detail::TwoWayMapping {
  static constexpr auto schema =
      schema_for("LabelEncoder", opsets(1, 1), attribute<Strings>("classes_strings"));

  static Workload workload() {
    return {.attributes = {{"classes_strings", std::vector<std::string>{"a", "b"}}}};
  }
};

struct LabelEncoder2 {
  static constexpr TypeSet encodable = detail::feature_types | types<std::int16_t, std::string>;

  static Tensor values(const Attributes& attributes) {
    return detail::needed_list(
        attributes, {"values_tensor", "values_strings", "values_int64s", "values_floats"});
  }
  static DataType value_type(DataTypes /*inputs*/, const Attributes& attributes) {
    return values(attributes).type();
  }

  static constexpr auto schema = tenon::schema(
      "LabelEncoder", opsets(2, 5), domain("ai.onnx.ml"), input("X", "T1"), output("Y", "T2"),
      constraint("T1", encodable), constraint("T2", encodable).deduced(value_type),
      attribute<float>("default_float"), attribute<Index>("default_int64"),
      attribute<std::string_view>("default_string"), attribute<Tensor>("default_tensor"),
      attribute<Floats>("keys_floats"), attribute<Ints>("keys_int64s"),
      attribute<Strings>("keys_strings"), attribute<Tensor>("keys_tensor"),
      attribute<Floats>("values_floats"), attribute<Ints>("values_int64s"),
      attribute<Strings>("values_strings"), attribute<Tensor>("values_tensor"));
  static constexpr auto shape = same_shape_as_input;

  static Workload workload() {
    return {.attributes = {{"keys_floats", std::vector{1.0F, 1.5F}}, {"values_int64s", {1, 2}}}};
  }

  struct Kernel : detail::LabelKernel {
    explicit Kernel(const KernelInfo& info)
        : LabelKernel{info,
                      detail::needed_list(info.attributes(), {"keys_tensor", "keys_strings",
                                                              "keys_int64s", "keys_floats"}),
                      values(info.attributes())} {}
  };
};

using LabelEncoder = OperatorList<LabelEncoder1, LabelEncoder2>;

struct OneHotEncoder {
  static constexpr auto schema = detail::ml_schema(
      "OneHotEncoder", input("X", "T"), output<float>("Y"),
      constraint("T", detail::feature_types | types<std::string>), attribute<Ints>("cats_int64s"),
      attribute<Strings>("cats_strings"), attribute<bool>("zeros"));

  static Tensor categories(const NodeView& node) {
    return detail::needed_list(node.attributes(),
                               {node.input_type(0).is_plain() ? "cats_int64s" : "cats_strings"});
  }

  static void shape(ShapeContext& node) {
    node.set_output(0, detail::with_axis_inserted(node.shape(0), -1, categories(node).size()));
  }

  static Workload workload() { return {.attributes = {{"cats_int64s", {0, 1}}}}; }

  class Kernel {
   public:
    explicit Kernel(const KernelInfo& info)
        : categories_{categories(info)}, tolerant_{info.attribute("zeros", true)} {}

    void run(RunContext& /*context*/, In<Any> x, Out<float> y) const {
      const bool is_number = x.type().is_plain();
      const bool converts = is_number && x.type() != type_of<Index>;
      std::memset(y.data(), 0, y.size() * sizeof(float));
      for (Index i = 0; i < x.size(); ++i) {
        const Index number = converts ? x.integer(i) : 0;
        const Index found = !converts ? categories_.find(x, i)
                            : std::isnan(x.number(i))
                                ? -1
                                : categories_.find(type_of<Index>, &number, 0);
        if (found >= 0) y[i * y.shape().back() + found] = 1;
        if (found < 0 && !tolerant_)
          fail("element ", i, " of X, ",
               is_number ? text(x.number(i)) : text(Quoted{x.as<std::string>()[i]}),
               ", is none of the categories");
      }
    }

   private:
    detail::Lookup categories_;
    bool tolerant_;
  };
};

}  // namespace tenon::ops::inline TENON_ABI
