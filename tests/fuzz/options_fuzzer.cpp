// Takes each line as KEY=VALUE, and runs a small model with the options that are accepted.
#include <tenon/graph/graph_builder.hpp>
#include <tenon/runtime/session.hpp>

#include "fuzzer.hpp"
#include "small_engine.hpp"

namespace tenon::tests {
namespace {

constexpr Option<double> own_real{"user.real", 1.0, "No built-in option is of this kind"};

struct Alone final : Executor {
  int concurrency() const override { return 3; }
  void run(int lanes, FunctionRef<void(int)> job) override {
    while (lanes-- > 0) job(lanes);
  }
};

ConfigOptions parse(std::string_view lines) {
  std::vector<const OptionInfo*> known{options::built_in.begin(), options::built_in.end()};
  known.push_back(&own_real);
  ConfigOptions config;
  while (!lines.empty()) {
    const std::string_view line = lines.substr(0, lines.find('\n'));
    lines.remove_prefix(std::min(lines.size(), line.size() + 1));
    const std::string_view key = line.substr(0, line.find('='));
    expect_result_or_error(
        [&] { config.set_text(key, line.substr(std::min(line.size(), key.size() + 1)), known); });
  }
  for (const OptionInfo* option : known) {
    const std::string spelt = config.as_text(*option);
    require(ConfigOptions{}.set_text(option->key, spelt, known).as_text(*option) == spelt,
            "an option's text reads back as it was");
  }
  return config;
}

void run_with(const ConfigOptions& config) {
  const Tensor x = Tensor::of<float>({2, 2}, {1, -2, 3, 4});
  GraphBuilder graph;
  graph.input<float>("x", {2, 2}).initializer("w", x).output("y");
  graph.node("Relu", {"w"}, {"folded"}).node("MatMul", {"x", "folded"}, {"y"});
  const Session session{graph.build(),
                        SmallEngine::table(),
                        {.config = config, .executor = std::make_shared<Alone>()}};
  require(session.run({{"x", x}})[0].to_vector<float>() == std::vector<float>{-5, -8, 15, 16},
          "no option changes an exact result");
}

}  // namespace
}  // namespace tenon::tests

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace tenon::tests;
  const tenon::ConfigOptions config = parse({reinterpret_cast<const char*>(data), size});
  expect_result_or_error([&] { run_with(config); });
  return 0;
}
