#ifdef RANKSTREAM_PORTABLE

#include <unistd.h>

#include <cstddef>
#include <cstdlib>

// Expat salts its hashes with this. glibc's own would shut out systems before 2.36, such as
// Ubuntu 22.04.
extern "C" void arc4random_buf(void* bytes, std::size_t count) noexcept {
  if (getentropy(bytes, count) != 0) std::abort();
}

#endif
