#include "address_limit.h"
#include "program.h"

int main(int count, char** arguments) {
  rankstream::cli::restart_for_address_limit(arguments);
  return rankstream::cli::run_program(count, arguments);
}
