// Compiles the graphs of models.hpp into the given folder.
#include <tenon/codegen/header_writer.hpp>

#include "models.hpp"

int main(int /*argc*/, char** argv) try {
  using namespace tenon;
  const auto write = [&](const Graph& graph, const detail::CompileRequest& request) {
    detail::write_compiled_model(graph, Stock::table(), Stock::sources(), request, argv[1]);
  };
  write(tests::vision_graph(), {.name = "Vision",
                                .config = ConfigOptions{}.set(options::intra_op_threads, 3),
                                .shapes = {{"image", {2, 3, 17, 15}}}});
  write(tests::stream_graph(),
        {.name = "Stream",
         .config = ConfigOptions{}.set(options::activations, Activations::exact),
         .carried = {{"next", "total"}}});
  write(tests::banded_graph(),
        {.name = "Banded", .config = ConfigOptions{}.set(options::intra_op_threads, 2)});
  write(tests::viewing_graph(), {.name = "Viewing"});
  write(tests::awkward_graph(), {.name = "Awkward"});
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
