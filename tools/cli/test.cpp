#include <fmt/core.h>

#include <set>
#include <tenon/core/file.hpp>
#include <tenon/io/onnx.hpp>
#include <tenon/testing/compare.hpp>

#include "input_folder.hpp"
#include "setup.hpp"

namespace tenon::cli {
namespace {

namespace fs = std::filesystem;

std::set<fs::path> find_cases(const std::vector<std::string>& folders) {
  std::set<fs::path> cases;
  for (const std::string& name : folders) {
    const fs::path folder = detail::path_from_utf8(name);
    if (!fs::is_directory(folder)) fail(Quoted{name}, " is not a folder");
    bool found = false;
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator{folder}) {
      if (entry.path().filename() != "model.onnx") continue;
      cases.insert(entry.path().parent_path());
      found = true;
    }
    if (!found) fail(Quoted{name}, " holds no model.onnx");
  }
  return cases;
}

// Returns the relative L2 error. With a limit on that, floats are judged as a whole.
double judge(const Tensor& found, const Tensor& expected, std::optional<double> limit) {
  const ElementType element = expected.type().element;
  const double relative = element == ElementType::float16    ? 0x1p-8
                          : element == ElementType::bfloat16 ? 0x1p-6
                                                             : 1e-3;
  const bool whole = limit && testing::detail::is_float(expected.type());
  testing::expect_close(found, expected, {whole ? HUGE_VAL : 1e-5, relative});
  const double error = whole ? testing::relative_l2_error(found, expected) : 0;
  if (whole && error > *limit)
    fail(fmt::format("expected a relative L2 error within {:.3g}, found {:.3g}", *limit, error));
  return error;
}

// One session serves all of a case's data sets. Returns the worst error.
double run_case(const Setup& setup, const fs::path& folder, std::optional<double> limit) {
  double worst = 0;
  const Session session = setup.build(setup.load({folder / "model.onnx"}));
  std::set<fs::path> data_sets;
  for (const fs::directory_entry& entry : fs::directory_iterator{folder}) {
    if (entry.path().filename().string().starts_with("test_data_set_"))
      data_sets.insert(entry.path());
  }
  if (data_sets.empty()) fail("the case has no test_data_set_N folder");
  for (const fs::path& data : data_sets) {
    Index position = 0;
    for (const NamedTensor& output :
         session.run(read_input_folder(session, data).inputs, setup.run_options())) {
      const Tensor expected =
          load_onnx_value(data / text("output_", position++, ".pb"), output.tensor.type()).tensor;
      try {
        worst = std::max(worst, judge(output.tensor, expected, limit));
      } catch (const Error& difference) {
        fail(printable(data.filename().string()), ", output ", Quoted{output.name}, ": ",
             difference.what());
      }
    }
  }
  return worst;
}

}  // namespace

int test(const Host& host, const TestFlags& flags) {
  const Setup setup{host, flags.session};
  int passed = 0;
  int failed = 0;
  int skipped = 0;
  for (const fs::path& folder : find_cases(flags.folders)) {
    const std::string name = printable(folder.string());
    try {
      const double error = run_case(setup, folder, flags.relative_l2);
      fmt::print("PASS {}{}\n", name,
                 flags.relative_l2 ? fmt::format(": relative L2 error {:.2e}", error) : "");
      ++passed;
    } catch (const UnsupportedNodes& refusal) {
      std::set<std::string> reasons;
      std::string listed;
      for (const auto& entry : refusal.entries()) {
        if (reasons.insert(entry.reason).second)
          append_item(listed, text(entry.node, ": ", entry.reason), " | ");
      }
      fmt::print("{} {}: {}\n", flags.allow_unsupported ? "SKIP" : "FAIL", name, listed);
      ++(flags.allow_unsupported ? skipped : failed);
    } catch (const Error& fault) {
      fmt::print("FAIL {}: {}\n", name, fault.what());
      ++failed;
    }
  }
  setup.finish();
  fmt::print("{} passed, {} failed{}\n", passed, failed,
             skipped > 0 ? text(", ", skipped, " skipped") : "");
  if (failed > 0) fail(failed, " of ", passed + failed + skipped, " cases failed");
  return 0;
}

}  // namespace tenon::cli
