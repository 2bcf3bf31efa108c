#pragma once

#include "core/immovable.h"

namespace rankstream::linalg {

/// While it lives, OpenBLAS runs on the calling thread. Its own threads would fight ours, and would
/// make results depend on its settings. The count is global to the process, so it is restored when
/// the last guard ends.
class OneBlasThread : Immovable {
 public:
  OneBlasThread();
  ~OneBlasThread();
};

/// Ends the threads that OpenBLAS starts when it is loaded, which spin for their first tenth of a
/// second. Only for a program or module that owns its OpenBLAS.
void end_blas_threads();

}  // namespace rankstream::linalg
