#include <exception>
#include <iostream>
#include <map>
#include <string>

#include "chapter.h"

int main(int count, char** arguments) {
  try {
    const std::map<std::string, void (*)()> examples{{"sigmoids", replace_exponentials},
                                                     {"tree", compare_with_tree},
                                                     {"budget", spend_slope_budget},
                                                     {"turing", unroll_turing_machine}};
    if (count == 2 && examples.contains(arguments[1])) {
      examples.at(arguments[1])();
      return 0;
    }
    std::cerr << "Usage: chapter sigmoids|tree|budget|turing\n";
  } catch (const std::exception& failure) {
    std::cerr << failure.what() << '\n';
  }
  return 2;
}
