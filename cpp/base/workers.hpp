// Shares the steps of one search between threads.
#pragma once

#include <functional>

namespace facescan {

// Calls task(0) to task(count - 1) on up to `threads` threads, the caller's among them. One pool serves the process;
// a caller that finds it busy works alone, since the cores are then in use anyway.
void parallel_for(int count, int threads, const std::function<void(int)>& task);

}  // namespace facescan
