// Generates in tenon, for generation.py. It computes the last token's logits, or every token's:
// bench_generation last|all MODEL THREADS TOKENS.npy LOGITS.npy
//
// For a line "PROMPT FURTHER" it runs a prompt and so many single tokens, answers with the seconds
// that each part took, and saves the last logits. With "all" after those, it saves every token's.
// For "BYTES 0 read", it answers with the least seconds in which it can read so much memory.
#include <cstdio>
#include <iostream>
#include <sstream>
#include <tenon/core/thread_pool.hpp>
#include <tenon/graph/last_token.hpp>
#include <tenon/io/npy.hpp>
#include <tenon/io/onnx.hpp>
#include <tenon/runtime/session_builder.hpp>
#include <tenon/stock.hpp>

namespace {

using namespace tenon;

double seconds_of(FunctionRef<void()> work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>{std::chrono::steady_clock::now() - start}.count();
}

// It touches each cache line once, and prefetches as the kernels do.
double seconds_to_read(Index bytes, int threads) {
  constexpr Index distance = 6144;
  const std::vector<char> memory(bytes + distance, 1);
  ThreadPool pool{threads};
  std::atomic<Index> lines = 0;
  const auto read = [&](int lane) {
    Index sum = 0;
    for (Index i = bytes * lane / threads; i < bytes * (lane + 1) / threads; i += 64) {
      __builtin_prefetch(&memory[i + distance], 0, 2);
      sum += memory[i];
    }
    lines += sum;
  };
  std::array<double, 15> times{};
  for (double& time : times) time = seconds_of([&] { pool.run(threads, read); });
  return *std::min_element(times.begin(), times.end());
}

class Decoder {
 public:
  Decoder(const Session& session, std::vector<Index> tokens)
      : binding_{session.bind()}, tokens_{std::move(tokens)}, mask_(tokens_.size(), 1) {
    for (const ValueInfo& input : session.inputs()) {
      if (input.name == "position_ids") position_rank_ = std::ssize(input.dimensions.value());
    }
  }

  void restart() { binding_.carry_caches(); }

  const Tensor& feed(Index first, Index count) {
    binding_.set_input("input_ids",
                       TensorView{&tokens_.at(first + count - 1) - (count - 1), {1, count}});
    binding_.set_input("attention_mask", TensorView{mask_.data(), {1, first + count}});
    if (position_rank_ > 0) {
      // With three positions for each token, those of text are alike.
      const Shape shape = position_rank_ == 3 ? Shape{3, 1, count} : Shape{1, count};
      positions_.resize(shape.count());
      for (Index i = 0; i < shape.count(); ++i) positions_[i] = first + i % count;
      binding_.set_input("position_ids", view(positions_, shape));
    }
    binding_.run();
    return binding_.output("logits");
  }

 private:
  Binding binding_;
  std::vector<Index> tokens_;
  std::vector<Index> mask_;
  std::vector<Index> positions_;
  Index position_rank_ = 0;
};

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 6) fail("usage: bench_generation last|all MODEL THREADS TOKENS.npy LOGITS.npy");
  const int threads = std::stoi(argv[3]);
  Graph graph = load_onnx(argv[2]);
  if (std::string_view{argv[1]} == "last") graph = keep_last_token(std::move(graph));
  Decoder decoder{SessionBuilder<Stock>{}.threads(threads).build(std::move(graph)),
                  load_npy(argv[4]).to_vector<Index>()};
  for (std::string line; std::getline(std::cin, line); std::fflush(stdout)) {
    Index prompt = 0;
    Index further = 0;
    std::string manner;
    std::istringstream{line} >> prompt >> further >> manner;
    if (manner == "read") {
      std::printf("{\"read\": %g}\n", seconds_to_read(prompt, threads));
      continue;
    }
    std::vector<float> kept;
    const auto feed = [&](Index first, Index count) {
      const Tensor& logits = decoder.feed(first, count);
      if (manner != "all" && first + count < prompt + further) return;
      for (Index i = manner == "all" ? 0 : logits.size() - logits.shape().back(); i < logits.size();
           ++i)
        kept.push_back(static_cast<float>(read_number(logits.type(), logits.data(), i)));
    };
    decoder.restart();
    const double first = seconds_of([&] { feed(0, prompt); });
    const double rest = seconds_of([&] {
      for (Index i = 0; i < further; ++i) feed(prompt + i, 1);
    });
    save_npy(view(kept, {std::ssize(kept)}), argv[5]);
    std::printf("{\"prompt\": %g, \"further\": %g}\n", first, rest);
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
