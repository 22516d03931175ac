// Emscripten 4.0.9 leaves a waiter on the memory of each thread that ends. If a mutex later gets that
// address, the waiter can take its wake-up. Without this function, Emscripten posts messages instead.
delete Atomics.waitAsync;
