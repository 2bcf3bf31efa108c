cmake_minimum_required(VERSION 3.25)
project(rankstream_example LANGUAGES CXX)

find_package(rankstream 0.1 REQUIRED)
add_executable(circle circle.cc)
target_link_libraries(circle PRIVATE rankstream::rankstream)
