include(${CMAKE_CURRENT_LIST_DIR}/linked-libraries.cmake)

# These are headers only, and needed just to build.
find_package(CLI11 REQUIRED)
find_package(FastFloat REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
find_path(RANKSTREAM_RANDOM123_INCLUDE Random123/philox.h REQUIRED)
find_path(RANKSTREAM_PROTOZERO_INCLUDE protozero/pbf_writer.hpp REQUIRED)
add_library(rankstream::headers INTERFACE IMPORTED)
target_include_directories(rankstream::headers INTERFACE ${RANKSTREAM_RANDOM123_INCLUDE}
                                                         ${RANKSTREAM_PROTOZERO_INCLUDE})

set(rankstream_header_libraries FastFloat::fast_float nlohmann_json::nlohmann_json
                                rankstream::headers)
