#include "base/workers.hpp"

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <mutex>
#include <thread>

#ifndef _WIN32
#include <pthread.h>
#endif

namespace facescan {
namespace {

struct Job {
  const std::function<void(int)>& task;
  int count;
  std::atomic<int> next = 0;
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

// Nobody spins: time spent waiting would count against a container's quota, and be taken from the decoders.
class Pool {
 public:
  // The caller never waits for a worker to arrive, only for those that took a seat.
  void run(Job& job, int helpers) {
    if (!post(job, helpers)) return job.work();
    for (int woken = 0; woken < helpers; ++woken) posted_.notify_one();
    job.work();
    std::unique_lock lock(mutex_);
    free_seats_ = 0;
    left_.wait(lock, [&] { return seated_ == 0; });
    job_ = nullptr;
  }

 private:
  bool post(Job& job, int helpers) {
    const std::lock_guard lock(mutex_);
    if (job_) return false;
    for (; workers_ < helpers; ++workers_) std::thread(&Pool::serve, this).detach();
    job_ = &job;
    free_seats_ = helpers;
    return true;
  }

  void serve() {
    for (std::unique_lock lock(mutex_);;) {
      posted_.wait(lock, [&] { return free_seats_ > 0; });
      --free_seats_, ++seated_;
      Job& job = *job_;
      lock.unlock();
      job.work();
      lock.lock();
      free_seats_ = 0;  // no task is left
      if (--seated_ == 0) left_.notify_one();
    }
  }

  std::mutex mutex_;
  std::condition_variable posted_, left_;
  Job* job_ = nullptr;
  int workers_ = 0, free_seats_ = 0, seated_ = 0;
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
  Job job{task, count};
  if (const int helpers = std::min(threads, count) - 1; helpers > 0) {
    pool().run(job, helpers);
  } else {
    job.work();
  }
  if (job.error) std::rethrow_exception(job.error);
}

}  // namespace facescan
