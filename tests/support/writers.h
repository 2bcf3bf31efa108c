#pragma once

#include <string>
#include <string_view>
#include <vector>

/// Writers of the formats that the library only reads, made from their specifications.
namespace rankstream::test {

std::string npy(std::string_view type, std::string_view shape, std::string_view data,
                bool fortran_order = false);
std::string idx(char type, const std::vector<unsigned>& shape, std::string_view data);
std::string compress(std::string_view data, const char* codec = "gzip");

}  // namespace rankstream::test
