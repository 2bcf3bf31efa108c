cmake_minimum_required(VERSION 3.25)
project(rankstream VERSION 0.1.0 DESCRIPTION "A good model of your data in seconds" LANGUAGES CXX)

option(RANKSTREAM_TESTS "Build the tests" OFF)
option(RANKSTREAM_PYTHON "Build the Python package (needs nanobind)" OFF)
option(RANKSTREAM_MPI "Let the program train on several processes, if MPI is found" ON)
option(RANKSTREAM_PARQUET "Let the program read Parquet, if Arrow's library is found" ON)
option(RANKSTREAM_PORTABLE "Link a wheel for other machines, as `make wheel` does" OFF)
option(RANKSTREAM_FUZZERS "Build the libFuzzer targets (needs Clang)" OFF)
option(RANKSTREAM_WERROR "Treat warnings as errors" OFF)
option(CMAKE_UNITY_BUILD "Compile each folder as one unit" ON)

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

include(cmake/dependencies.cmake)
include(cmake/unity.cmake)

# Designated initializers leave out the members that keep their defaults. Contracting a * b + c
# would make results depend on what the optimizer happened to inline.
add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers -ffp-contract=off
                    -fno-semantic-interposition $<$<BOOL:${RANKSTREAM_WERROR}>:-Werror>)

if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  # GCC 12 raises these falsely inside std::string and std::optional.
  add_compile_options(-Wno-restrict -Wno-maybe-uninitialized)
  # It also moves pairs of floats through MMX registers without clearing them, after which the next
  # sum of long doubles is NaN.
  if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
    add_compile_options(-mno-mmx)
  endif()
endif()

file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS src/*.cc)
list(FILTER library_sources EXCLUDE REGEX "/src/(arrow|mpi)/[a-z_]+\\.cc$")
add_library(rankstream STATIC ${library_sources})
rankstream_compile_by_folder(rankstream)
add_library(rankstream::rankstream ALIAS rankstream)
target_compile_features(rankstream PUBLIC cxx_std_20)
target_include_directories(rankstream PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(rankstream PRIVATE $<BUILD_INTERFACE:rankstream_internal>
                                         ${rankstream_linked_libraries})

# What the library shares with its own front ends and tests, and never installs.
add_library(rankstream_internal INTERFACE)
target_compile_features(rankstream_internal INTERFACE cxx_std_20)
target_include_directories(rankstream_internal INTERFACE include src)
target_link_libraries(rankstream_internal INTERFACE ${rankstream_linked_libraries}
                                                    ${rankstream_header_libraries})
# Tiles keep arrays of vectors, which sizeless vector types forbid. SSSE3 adds nothing for floats.
# Highway's later x86 targets are the bits below HWY_AVX3, and each version has more of them. The
# kernels reach their instructions from that one target, after asking the processor.
target_compile_definitions(
  rankstream_internal
  INTERFACE RANKSTREAM_VERSION="${PROJECT_VERSION}"
            "HWY_DISABLED_TARGETS=(HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128|HWY_RVV|(HWY_AVX3-1)|HWY_SSSE3)")

# The program and the Python module both hold the commands. Each compiles processes.cc itself, since
# only the program may have MPI.
file(GLOB command_sources CONFIGURE_DEPENDS cli/*.cc cli/pages/*.cc)
list(FILTER command_sources EXCLUDE REGEX "/cli/(main|processes)\\.cc$")
add_library(rankstream_commands STATIC ${command_sources})
rankstream_compile_by_folder(rankstream_commands)
target_include_directories(rankstream_commands PUBLIC cli)
target_link_libraries(rankstream_commands PUBLIC rankstream rankstream_internal CLI11::CLI11)

# CMake would pad the build's RUNPATH with colons, to rewrite it on installing. An empty entry there
# makes the loader search the current folder.
function(rankstream_fix_runpath target)
  set_target_properties(${target} PROPERTIES BUILD_WITH_INSTALL_RPATH ON
                                             INSTALL_RPATH_USE_LINK_PATH ON)
endfunction()

if(NOT SKBUILD)
  add_executable(rankstream_cli cli/main.cc cli/processes.cc)
  set_target_properties(rankstream_cli PROPERTIES OUTPUT_NAME rankstream)
  target_link_libraries(rankstream_cli PRIVATE rankstream_commands)
  include(cmake/arrow.cmake)
  rankstream_fix_runpath(rankstream_cli)
  include(cmake/mpi.cmake)
  include(cmake/install.cmake)
endif()
if(RANKSTREAM_PYTHON OR SKBUILD)
  add_subdirectory(python)
endif()

if(RANKSTREAM_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(examples/chapter)
  add_subdirectory(benchmarks)
endif()
if(RANKSTREAM_FUZZERS)
  add_subdirectory(tests/fuzz)
endif()
