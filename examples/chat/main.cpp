// Continues a conversation of tokens: chat MODEL.onnx END_TOKEN TEMPERATURE
//
// Each line of input is the whole conversation so far. The answer is a token on each line, and then
// an empty line. chat.py turns these into text.
#include <iostream>
#include <iterator>
#include <random>
#include <sstream>
#include <tenon/graph/last_token.hpp>
#include <tenon/io/onnx.hpp>
#include <tenon/runtime/session_builder.hpp>
#include <tenon/stock.hpp>

using namespace tenon;

namespace {

constexpr Index longest_answer = 512;

class Generator {
 public:
  explicit Generator(const Session& session) : binding_{session.bind()} { binding_.carry_caches(); }

  // The scores of the token that follows. Only those that the cache lacks are computed.
  std::span<const float> scores_after(const std::vector<Index>& tokens) {
    const auto differing =
        std::mismatch(tokens.begin(), tokens.end() - 1, seen_.begin(), seen_.end());
    const Index kept = differing.first - tokens.begin();
    const Index total = std::ssize(tokens);
    seen_ = tokens;
    mask_.resize(total, 1);

    binding_.rewind(kept);
    binding_.set_input("input_ids", TensorView{&seen_[kept], {1, total - kept}});
    binding_.set_input("attention_mask", view(mask_, {1, total}));
    binding_.run();

    const auto logits = binding_.output("logits").view<float>();
    return {logits.begin(), logits.end()};
  }

 private:
  Binding binding_;
  std::vector<Index> seen_;
  std::vector<Index> mask_;
};

// At a temperature of zero, this is the likeliest token.
Index sample(std::span<const float> scores, double temperature, std::mt19937& random) {
  const auto best = std::max_element(scores.begin(), scores.end());
  if (temperature <= 0) return best - scores.begin();
  std::vector<double> weights;
  for (const float score : scores) weights.push_back(std::exp((score - *best) / temperature));
  return std::discrete_distribution<Index>{weights.begin(), weights.end()}(random);
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 4) fail("usage: chat MODEL.onnx END_TOKEN TEMPERATURE");
  const Session session = SessionBuilder<Stock>{}.build(keep_last_token(load_onnx(argv[1])));
  Generator generator{session};
  const Index end_token = std::stoll(argv[2]);
  const double temperature = std::stod(argv[3]);
  std::mt19937 random{std::random_device{}()};

  for (std::string line; std::getline(std::cin, line);) {
    std::istringstream words{line};
    std::vector<Index> tokens{std::istream_iterator<Index>{words}, {}};
    for (Index count = 0; count < longest_answer && !tokens.empty(); ++count) {
      tokens.push_back(sample(generator.scores_after(tokens), temperature, random));
      if (tokens.back() == end_token) break;
      std::cout << tokens.back() << '\n' << std::flush;
    }
    std::cout << '\n' << std::flush;
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
