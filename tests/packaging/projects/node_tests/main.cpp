// Runs each model on bytes from standard input, and writes its outputs' bytes to standard output.
// The arguments are their weights files.
#include <cstdio>
#include <deque>

#include "includes.txt"

namespace {

// Becomes a view of any type, on memory that it adds to a list.
struct Memory {
  std::deque<std::vector<char>>& list;
  bool is_read;

  template <class T, tenon::Index... Dims>
  operator tenon::FixedView<T, Dims...>() const {
    using View = tenon::FixedView<T, Dims...>;
    std::vector<char>& bytes = list.emplace_back(View::length * sizeof(typename View::Element));
    if (is_read && std::fread(bytes.data(), 1, bytes.size(), stdin) != bytes.size())
      tenon::fail("the input ends too soon");
    return View::at(reinterpret_cast<typename View::Element*>(bytes.data()));
  }
};

template <class Views, std::size_t... Positions>
Views views_on([[maybe_unused]] Memory memory, std::index_sequence<Positions...> /*positions*/) {
  return {(static_cast<void>(Positions), memory)...};
}

template <class Model, std::size_t Inputs, std::size_t Outputs>
void check(char**& names) {
  std::deque<std::vector<char>> inputs;
  std::deque<std::vector<char>> outputs;
  Model{tenon::Weights::from_file(*++names)}.run(
      views_on<typename Model::Inputs>({inputs, true}, std::make_index_sequence<Inputs>{}),
      views_on<typename Model::Outputs>({outputs, false}, std::make_index_sequence<Outputs>{}));
  for (const std::vector<char>& bytes : outputs) std::fwrite(bytes.data(), 1, bytes.size(), stdout);
}

}  // namespace

int main(int /*argc*/, char** names) try {
#include "calls.txt"
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s: %s\n", *names, error.what());
  return 1;
}
