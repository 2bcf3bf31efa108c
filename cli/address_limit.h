#pragma once

namespace rankstream::cli {

/// OpenBLAS wants 128 MiB of addresses for each of its threads, and tries for ever. So under
/// `ulimit -v` or `-d`, this starts the program again with one such thread. It ends the process,
/// with a message, if even that would not fit.
void fit_address_limit(char** arguments);

}  // namespace rankstream::cli
