// A program for test_binaries.py to look into. It only needs to link its engine.
#include <pinned_engine.hpp>

int main() { return FixedEngine::table().entries().empty() ? 1 : 0; }
