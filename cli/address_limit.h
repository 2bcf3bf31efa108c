#pragma once

/// OpenBLAS wants 128 MiB of addresses for each of its threads, and tries for ever.
namespace rankstream::cli {

/// Under `ulimit -v` or `-d`, starts the program again with one such thread.
void restart_for_address_limit(char** arguments);

/// Ends the process, with a message, if even one would not fit.
void require_addresses();

}  // namespace rankstream::cli
