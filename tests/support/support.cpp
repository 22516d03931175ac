#include "support.hpp"

#include <random>

namespace tenon::tests {

void for_each_position(const Shape& shape, const std::function<void(const Position&)>& visit) {
  Position position(shape.rank());
  for (Index left = shape.count(); left > 0; --left) {
    visit(position);
    for (Index axis = shape.rank(); axis-- > 0 && ++position[axis] == shape[axis];)
      position[axis] = 0;
  }
}

Tensor tabulate(const Shape& shape, const std::function<double(const Position&)>& value,
                DataType type) {
  Tensor tensor{type, shape};
  with_number_type(type, [&]<class T>(T) {
    T* to = tensor.mutable_view<T>().data();
    for_each_position(shape, [&](const Position& position) {
      if constexpr (HalfFloat<T>) {
        *to++ = T{static_cast<float>(value(position))};
      } else {
        *to++ = static_cast<T>(value(position));
      }
    });
  });
  return tensor;
}

Tensor noise(const Shape& shape, int seed, double low, double high, DataType type) {
  std::mt19937 generator(seed + 1000 * shape.count());
  const auto draw = [&](const Position&) {
    return low + (high - low) * static_cast<double>(generator()) * 0x1p-32;
  };
  return tabulate(shape, draw, type);
}

double at(const Tensor& tensor, const Position& position) {
  const Shape& shape = tensor.shape();
  Index flat = 0;
  for (Index axis = 0; axis < shape.rank(); ++axis) {
    flat = flat * shape[axis] +
           (shape[axis] == 1 ? 0 : position[position.size() - shape.rank() + axis]);
  }
  if (tensor.type() == type_of<float>) return static_cast<const float*>(tensor.data())[flat];
  const auto* element = static_cast<const std::byte*>(tensor.data()) + tensor.type().bytes(flat);
  return testing::detail::as_doubles(Tensor::adopt(tensor.type(), {}, element, nullptr)).at(0);
}

KernelTester node(const std::string& op_type, Index opset, const Attributes& attributes) {
  return KernelTester{Stock::table(), op_type, opset}.attributes(attributes);
}

std::string operators_of(const Session& session) {
  std::string names;
  for (const NodeInfo& info : session.nodes()) append_item(names, info.op_type, " ");
  return names;
}

std::string optimized(const Graph& graph, const std::vector<NamedTensor>& inputs,
                      SessionBuilder<Stock> builder,
                      [[maybe_unused]] testing::Tolerance tolerance) {
  const Session session = builder.build(graph);
  const Outputs found = session.run(inputs);
  const Outputs expected = builder.set(options::optimize, Optimize::none)
                               .threads(1)
                               .set(options::inter_op_threads, 1)
                               .build(graph)
                               .run(inputs);
  for (Index i = 0; i < expected.size(); ++i)
    CHECK_NOTHROW(expect_close(found[i], expected[i], tolerance));
  return operators_of(session);
}

Graph with_all_outputs(Graph graph) {
  for (const Node& one : graph.nodes)
    graph.outputs.insert(graph.outputs.end(), one.outputs.begin(), one.outputs.end());
  return graph;
}

}  // namespace tenon::tests
