#include "linalg/blas_threads.h"

#include <cblas.h>

#include <mutex>

// Only OpenBLAS's builds with pthreads have it.
// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" [[gnu::weak]] int blas_thread_shutdown_();

namespace rankstream::linalg {
namespace {

std::mutex mutex;
int guards = 0;
int saved_threads = 1;

}  // namespace

// Setting the count, even to 1, would start the threads again.
OneBlasThread::OneBlasThread() {
  const std::scoped_lock lock(mutex);
  if (guards++ > 0) return;
  saved_threads = openblas_get_num_threads();
  if (saved_threads != 1) openblas_set_num_threads(1);
}

OneBlasThread::~OneBlasThread() {
  const std::scoped_lock lock(mutex);
  if (--guards == 0 && saved_threads != 1) openblas_set_num_threads(saved_threads);
}

void end_blas_threads() {
  openblas_set_num_threads(1);
  if (blas_thread_shutdown_ != nullptr) blas_thread_shutdown_();
}

}  // namespace rankstream::linalg
