#pragma once

#include <tenon/ops/common/elements.hpp>
#include <tenon/ops/ml/ml_schema.hpp>

namespace tenon::ops::inline TENON_ABI {

struct ZipMap {
  static DataType output_type(DataTypes /*inputs*/, const Attributes& attributes) {
    return detail::class_labels(attributes).type().is_plain()
               ? type_of<Sequence<MapOf<Index, float>>>
               : type_of<Sequence<MapOf<std::string, float>>>;
  }

  static constexpr auto schema = detail::ml_schema(
      "ZipMap", input<float>("X"), output("Z", "T", Arg::late),
      constraint("T", types<Sequence<MapOf<Index, float>>, Sequence<MapOf<std::string, float>>>)
          .deduced(output_type),
      attribute<Ints>("classlabels_int64s"), attribute<Strings>("classlabels_strings"));

  static void shape(ShapeContext& node) {
    detail::row_count(node.shape(0));
    const Index classes = detail::class_labels(node.attributes()).size();
    if (node.shape(0).back() != classes)
      fail("X must have a column for each of the ", classes, " labels, found shape ",
           node.shape(0));
  }

  static Workload workload() { return {{Shape{128, 3}}, {{"classlabels_int64s", {0, 1, 2}}}}; }

  class Kernel {
   public:
    explicit Kernel(const KernelInfo& info) : labels_{detail::class_labels(info.attributes())} {}

    void run(RunContext& /*context*/, In<float> x, LateOut<Any> z) const {
      // Each map costs three tensors and their allocations, far more than a short row's data.
      check_memory(x.size() / labels_.size(), 4 * sizeof(Tensor));
      std::vector<Tensor> maps;
      for (Index first = 0; first < x.size(); first += labels_.size())
        maps.push_back(Tensor::container(
            z.type().item(),
            {labels_, Tensor::adopt(x.type(), labels_.shape(), x.data() + first, nullptr)}));
      z.tensor() = Tensor::container(z.type(), std::move(maps));
    }

   private:
    Tensor labels_;
  };
};

// A key outside the vocabulary is ignored.
struct DictVectorizer {
  static constexpr TypeSet values = native_float_types | detail::label_types;

  static DataType value_type(DataTypes inputs, const Attributes& /*attributes*/) {
    return inputs[0].element;
  }

  static constexpr auto schema = detail::ml_schema(
      "DictVectorizer", input("X", "T1"), output("Y", "T2"),
      constraint("T1", values.inside(Container::int_map) | values.inside(Container::string_map)),
      constraint("T2", values).deduced(value_type), attribute<Ints>("int64_vocabulary"),
      attribute<Strings>("string_vocabulary"));

  static Tensor vocabulary(const NodeView& node) {
    return detail::needed_list(
        node.attributes(),
        {node.input_type(0).key().is_plain() ? "int64_vocabulary" : "string_vocabulary"});
  }

  static void shape(ShapeContext& node) { node.set_output(0, {1, vocabulary(node).size()}); }

  static Workload workload() { return {{Shape{512}}, {{"int64_vocabulary", {1, 2, 3}}}}; }

  class Kernel {
   public:
    explicit Kernel(const KernelInfo& info) : vocabulary_{vocabulary(info)} {}

    void run(RunContext& /*context*/, In<Any> x, Out<Any> y) const {
      const Tensor map = x.borrow();
      const Tensor& keys = map.items()[0];
      detail::fill_elements(y.type(), nullptr, y.data(), y.size());
      for (Index i = 0; i < keys.size(); ++i) {
        if (const Index found = vocabulary_.find(keys.type(), keys.data(), i); found >= 0)
          copy_elements(y.type(), detail::element_at(map.items()[1], i), y.at(found), 1);
      }
    }

   private:
    detail::Lookup vocabulary_;
  };
};

// Splits a map into a tensor of its keys and a tensor of its values, for CastMap.
struct MapValues {
  static constexpr auto schema = tenon::schema(
      "MapValues", opsets(1, 1), domain(internal_domain), input("X", "T1"),
      output<Index>("keys", Arg::late), output("values", "T2", Arg::late),
      constraint("T1", types<MapOf<Index, float>, MapOf<Index, std::string>>),
      constraint("T2", types<float, std::string>).deduced(DictVectorizer::value_type));
  static constexpr auto shape = no_shapes;

  static Workload workload() { return {{Shape{512}}}; }

  struct Kernel {
    static void run(RunContext& /*context*/, In<Any> x, LateOut<Index> keys, LateOut<Any> values) {
      keys.copy_from(x.borrow().items()[0]);
      values.copy_from(x.borrow().items()[1]);
    }
  };
};

struct CastMap {
  static DataType output_type(DataTypes /*inputs*/, const Attributes& attributes) {
    return std::array{type_of<float>, type_of<std::string>,
                      type_of<Index>}[NodeView{attributes}.choice(
        "cast_to", {"TO_FLOAT", "TO_STRING", "TO_INT64"})];
  }

  static constexpr auto schema =
      detail::ml_schema("CastMap", input("X", "T1"), output("Y", "T2"),
                        constraint("T1", types<MapOf<Index, float>, MapOf<Index, std::string>>),
                        constraint("T2", detail::label_types | types<float>).deduced(output_type),
                        attribute<std::string_view>("cast_to"),
                        attribute<std::string_view>("map_form"), attribute<Index>("max_map"));

  static void expand(FunctionBuilder& f) {
    const auto lists = f.node("tenon.MapValues", f.inputs(), {}, 2);
    const auto values = f.cast(lists[1], f.output_type(0));
    FunctionBuilder::Value row;
    if (f.choice("map_form", {"DENSE", "SPARSE"}) == 0) {
      row = f("Gather", {values, f.node("TopK", std::array{lists[0], f.dims(lists[0])},
                                        {{"largest", 0}}, 2)[1]});
    } else {
      const auto zeros = f("Expand", {f.cast(f.ints({0}), f.type(values)),
                                      f.ints({f.attribute<Index>("max_map", 1)})});
      row = f("ScatterElements", {zeros, lists[0], values});
    }
    f.output(0, f("Unsqueeze", {row, f.ints({0})}));
  }

  static Workload workload() { return {{Shape{512}}}; }
};

}  // namespace tenon::ops::inline TENON_ABI
