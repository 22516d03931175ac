#include <fstream>
#include <tenon/io/npy.hpp>
#include <tenon/io/onnx.hpp>

#include "initializer_rules.hpp"
#include "support.hpp"
#include "temporary_folder.hpp"

namespace tenon::tests {
namespace {

Graph through_memory(const Graph& graph) {
  const std::string bytes = serialize_onnx(graph);
  return load_onnx(std::as_bytes(std::span{bytes}));
}

TEST_CASE("the initializer rules hold for a loaded graph") {
  const TemporaryFolder folder;
  check_initializer_rules(through_memory);
  check_initializer_rules([&](const Graph& graph) {
    save_onnx(graph, folder / "model.onnx");
    return load_onnx(folder / "model.onnx");
  });
}

TEST_CASE("weights that are too large for one file go to a second") {
  const TemporaryFolder folder;
  const Tensor a = noise({301}, 1);
  const Tensor b = noise({301}, 2);
  GraphBuilder graph;
  graph.initializer("a", a).initializer("b", b).initializer("small", list({1}));
  save_onnx(graph.output("a").output("b").output("small").build(), folder / "model.onnx", 2000);
  CHECK(std::filesystem::file_size(folder / "model.onnx") < 1000);
  const Outputs read = stock().build(load_onnx(folder / "model.onnx")).run({});
  expect_close(read[0], a);
  expect_close(read[1], b);
  expect_close(read[2], list({1}));
}

TEST_CASE("a session does not depend on the file of its weights, unless they are mapped") {
  const TemporaryFolder folder;
  const Tensor table = noise({1000, 100});
  GraphBuilder graph;
  graph.input<Index>("row", {}).initializer("table", table).node("Gather", {"table", "row"}, {"y"});
  save_onnx(graph.output("y").build(), folder / "model.onnx", 0);
  const Session usual = stock().build(load_onnx(folder / "model.onnx"));
  std::optional<Session> mapped = stock().build(
      load_onnx(folder / "model.onnx", ConfigOptions{}.set(options::map_weights, true)));
  const auto last = [](const Session& session) {
    return session.run({{"row", Tensor::scalar<Index>(-1)}})[0].to_vector<float>().back();
  };
  CHECK(last(*mapped) == at(table, {999, 99}));
  std::fstream{folder / "model.onnx.data", std::ios::in | std::ios::out}
      << std::string(table.bytes(), '\0');
#ifndef __EMSCRIPTEN__  // whose mapping is a copy
  CHECK(last(*mapped) == 0);
#endif
  // Windows does not shorten a mapped file.
  mapped.reset();
  std::filesystem::resize_file(folder / "model.onnx.data", 0);
  CHECK(last(usual) == at(table, {999, 99}));
}

TEST_CASE("saving replaces a model's own weights, and no other file") {
  const TemporaryFolder folder;
  const Graph graph = GraphBuilder{}.initializer("w", noise({301})).output("w").build();
  for (int i = 0; i < 2; ++i) save_onnx(graph, folder / "model.onnx", 0);
  std::ofstream{folder / "other.onnx.data"} << "notes";
  CHECK_REFUSED(save_onnx(graph, folder / "other.onnx", 0), "other.onnx.data': the file exists");
  CHECK_REFUSED(save_npy(noise({1}), folder / "model.onnx"), "is not a .npy file");
  CHECK(std::filesystem::file_size(folder / "other.onnx.data") == 5);
  CHECK(std::distance(std::filesystem::directory_iterator{folder / ""}, {}) == 3);
}

TEST_CASE("a model and its weights may be named in any script") {
  const TemporaryFolder folder;
  const Tensor w = noise({301});
  const std::filesystem::path path = folder / "größe-模型-Ж-🪵.onnx";
  save_onnx(GraphBuilder{}.initializer("w", w).output("w").build(), path, 0);
  expect_close(stock().build(load_onnx(path)).run({})[0], w);
  REQUIRE(std::filesystem::remove(folder / "größe-模型-Ж-🪵.onnx.data"));
  CHECK_REFUSED(load_onnx(path), "'größe-模型-Ж-🪵.onnx.data': cannot read the file");
}

TEST_CASE("a file is read beyond its first 4 GB") {
  const TemporaryFolder folder;
  constexpr Index far_offset = (Index{1} << 32) + 5;
  std::ofstream{folder / "sparse", std::ios::binary}.seekp(far_offset) << "end";
  const tenon::detail::InputFile file{folder / "sparse"};
  CHECK(file.size() == far_offset + 3);
  CHECK(file.part(far_offset, 3).read_text() == "end");
}

TEST_CASE("a hand-built graph lists its initializers as inputs only below IR 4") {
  for (const Index ir_version : {3, 4}) {
    // The first field of the message is the IR version. Raising it shows what was listed.
    std::string bytes = serialize_onnx(graph_with_weight(ir_version, false));
    REQUIRE(bytes[1] == ir_version);
    bytes[1] = 8;
    CHECK(load_onnx(std::as_bytes(std::span{bytes})).overridable_initializers().size() ==
          (ir_version == 3 ? 1 : 0));
  }
}

TEST_CASE("saving and loading loses nothing") {
  const auto inner = GraphBuilder{}.node("Neg", {"x"}, {"n"}).output("n").build_subgraph();
  const Attributes attributes{{"i", 1},
                              {"f", 0.5F},
                              {"s", "text"},
                              {"t", noise({2})},
                              {"is", {1, 2}},
                              {"fs", std::vector{1.5F}},
                              {"ss", std::vector<std::string>{"a"}},
                              {"g", inner},
                              {"type", TypeValue{type_of<Sequence<float>>}}};
  GraphBuilder builder;
  builder.opset("other", 3)
      .input<float>("x", {"batch", 2, {}})
      .input({"list", type_of<Optional<Sequence<Index>>>});
  builder.node({"Custom", {"x", "", "list"}, {"y", ""}, attributes, "name", "other"}).output("y");
  const Graph graph = builder.build();
  const Graph loaded = through_memory(graph);
  CHECK(serialize_onnx(loaded) == serialize_onnx(graph));
  CHECK(loaded.opset("other") == 3);
  CHECK(describe_type(loaded.values[loaded.inputs[0]]) == "float32[batch, 2, ?]");
  CHECK(loaded.values[loaded.inputs[1]].type == type_of<Optional<Sequence<Index>>>);
  CHECK(loaded.nodes[0].captures == std::vector{loaded.inputs[0]});
  for (std::size_t i = 0; i < attributes.size(); ++i)
    CHECK(loaded.nodes[0].attributes.at(i).type() == attributes[i].type());
}

TEST_CASE("values survive .pb and .npy files") {
  const TemporaryFolder folder;
  const Tensor sequence = Tensor::container(type_of<Sequence<float>>, {noise({2}), noise({})});
  for (const Tensor& value :
       {noise({}), noise({2, 0}), list({1, -2}), Tensor::scalar(true),
        noise({3, 40}, 0, -1, 1, type_of<Float16>), Tensor::scalar<std::string>("größe"), sequence,
        Tensor::container(type_of<Optional<Sequence<float>>>, {sequence})}) {
    save_onnx_value({"name", value}, folder / "value.pb");
    const NamedTensor loaded = load_onnx_value(folder / "value.pb", value.type());
    CHECK(loaded.name == "name");
    expect_close(loaded.tensor, value);
    if (!tenon::detail::npy_can_hold(value.type())) continue;
    save_npy(value, folder / "value.npy");
    expect_close(load_npy(folder / "value.npy"), value);
  }
}

TEST_CASE("a failure names the file, and leaves none behind") {
  const TemporaryFolder folder;
  CHECK_REFUSED(load_onnx(folder / "absent.onnx"), "absent.onnx': cannot read the file");
  CHECK_REFUSED(save_npy(noise({1}), folder / "absent/x.npy"), "x.npy': cannot write the file");
  CHECK_REFUSED(save_npy(Tensor::scalar<std::string>(""), folder / "x.npy"), "cannot hold string");
  CHECK(std::filesystem::is_empty(folder / ""));
  save_npy(noise({100}), folder / "x.npy");
  std::filesystem::resize_file(folder / "x.npy", 200);
  CHECK_REFUSED(load_npy(folder / "x.npy"), "cut short: expected 400 bytes");
}

}  // namespace
}  // namespace tenon::tests
