#include "base/workers.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <thread>

#ifndef _WIN32
#include <pthread.h>
#endif

namespace facescan {
namespace {

// Longer than the gaps between the steps of a search, so that a worker is woken once an image.
constexpr std::chrono::microseconds kSpinTime{100};

struct Job {
  const std::function<void(int)>& task;
  int count;
  std::atomic<int> free_seats, next = 0;
  std::atomic<bool> failed = false;
  std::exception_ptr error = nullptr;

  void work() {
    try {
      for (int index; (index = next++) < count;) task(index);
    } catch (...) {
      if (!failed.exchange(true)) error = std::current_exception();
    }
  }
};

class Pool {
 public:
  // The caller never waits for a worker to arrive, only for those that took a task.
  void run(Job& job) {
    const std::unique_lock turn(turn_, std::try_to_lock);
    if (turn) {
      for (; workers_ < job.free_seats; ++workers_) std::thread(&Pool::serve, this).detach();
      job_ = &job;
      {
        const std::lock_guard lock(sleep_);
        ++jobs_posted_;
      }
      posted_.notify_all();
    }
    job.work();
    if (turn) {
      job_ = nullptr;
      while (visitors_ > 0) std::this_thread::yield();
    }
  }

 private:
  void serve() {
    for (unsigned seen = 0;;) {
      const auto is_new = [&] { return jobs_posted_ != seen; };
      const auto give_up = std::chrono::steady_clock::now() + kSpinTime;
      while (!is_new() && std::chrono::steady_clock::now() < give_up) std::this_thread::yield();
      if (!is_new()) {
        std::unique_lock lock(sleep_);
        posted_.wait(lock, is_new);
      }
      seen = jobs_posted_;
      ++visitors_;
      if (Job* job = job_; job && job->free_seats-- > 0) job->work();
      --visitors_;
    }
  }

  std::mutex turn_, sleep_;
  std::condition_variable posted_;
  std::atomic<Job*> job_ = nullptr;
  std::atomic<unsigned> jobs_posted_ = 0;
  std::atomic<int> visitors_ = 0;
  int workers_ = 0;
};

// Never destroyed: its threads end with the process. A forked child has none of them, and starts its own.
Pool& pool() {
  static Pool* instance = [] {
#ifndef _WIN32
    pthread_atfork(nullptr, nullptr, [] { instance = new Pool; });
#endif
    return new Pool;
  }();
  return *instance;
}

}  // namespace

void parallel_for(int count, int threads, const std::function<void(int)>& task) {
  Job job{task, count, std::min(threads, count) - 1};
  if (job.free_seats > 0) {
    pool().run(job);
  } else {
    job.work();
  }
  if (job.error) std::rethrow_exception(job.error);
}

}  // namespace facescan
