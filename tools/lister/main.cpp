// Takes the arguments `ops MODEL... -o FILE`, and writes what `tenon` would. See Lister.cmake.
#include <cstdio>
#include <tenon/codegen/needed_kernels.hpp>
#include <tenon/core/output_file.hpp>
#include <tenon/io/onnx.hpp>

using namespace tenon;

std::vector<detail::OperatorSource> sources_of_kernels();
std::vector<detail::OperatorSource> sources_of_schemas();
unsigned isas_of_kernels();

int main(int argc, char** argv) try {
  if (argc < 5) fail("expected: ops MODEL... -o FILE");
  std::vector<detail::OperatorSource> sources = sources_of_kernels();
  for (const detail::OperatorSource& source : sources_of_schemas()) sources.push_back(source);
  KernelTable table{{}, {}, {isas_of_kernels()}};
  for (const detail::OperatorSource& source : sources) table.add(source.entries);

  detail::NeededKernels needed;
  for (const char* path : std::span{argv + 2, argv + argc - 2}) {
    Graph graph = load_onnx(path);
    detail::naming_file(path, [&] { needed.add(std::move(graph), table, {}); });
  }
  detail::write_file(
      argv[argc - 1],
      detail::FileKind::starting_with("an operator list", detail::NeededKernels::first_words),
      {needed.list(sources)});
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "tenon: %s\n", error.what());
  return 1;
}
