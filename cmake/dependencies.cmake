include(${CMAKE_CURRENT_LIST_DIR}/linked-libraries.cmake)

# These are headers only, and needed just to build.
find_package(CLI11 QUIET)
rankstream_require(CLI11_FOUND CLI11 libcli11-dev)
find_path(RANKSTREAM_DATE_INCLUDE date/date.h)
rankstream_require(RANKSTREAM_DATE_INCLUDE "Howard Hinnant's date" libhowardhinnant-date-dev)
find_package(FastFloat QUIET)
rankstream_require(FastFloat_FOUND fast_float libfast-float-dev)
find_package(nlohmann_json 3.11 QUIET)
rankstream_require(nlohmann_json_FOUND "nlohmann-json 3.11" nlohmann-json3-dev)
find_path(RANKSTREAM_RANDOM123_INCLUDE Random123/philox.h)
rankstream_require(RANKSTREAM_RANDOM123_INCLUDE Random123 librandom123-dev)
find_path(RANKSTREAM_PROTOZERO_INCLUDE protozero/pbf_writer.hpp)
rankstream_require(RANKSTREAM_PROTOZERO_INCLUDE protozero libprotozero-dev)
find_path(RANKSTREAM_OPENBLAS_INCLUDE openblas_config.h PATH_SUFFIXES openblas-pthread openblas)
rankstream_require(RANKSTREAM_OPENBLAS_INCLUDE "OpenBLAS's headers" libopenblas-pthread-dev)
find_path(RANKSTREAM_LAPACKE_INCLUDE lapacke.h HINTS ${RANKSTREAM_OPENBLAS_INCLUDE})
rankstream_require(RANKSTREAM_LAPACKE_INCLUDE "LAPACKE's headers" liblapacke-dev)
add_library(rankstream::headers INTERFACE IMPORTED)
target_include_directories(rankstream::headers INTERFACE ${RANKSTREAM_RANDOM123_INCLUDE}
                                                         ${RANKSTREAM_PROTOZERO_INCLUDE}
                                                         ${RANKSTREAM_DATE_INCLUDE}
                                                         ${RANKSTREAM_OPENBLAS_INCLUDE}
                                                         ${RANKSTREAM_LAPACKE_INCLUDE})

set(rankstream_header_libraries FastFloat::fast_float nlohmann_json::nlohmann_json
                                rankstream::headers)
