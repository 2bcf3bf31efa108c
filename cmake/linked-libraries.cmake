# The libraries that a program linking rankstream needs too. The installed package reads this file.
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(fmt 9 REQUIRED)
find_package(ZLIB REQUIRED)
pkg_check_modules(rankstream_system REQUIRED IMPORTED_TARGET
                  libhwy openblas lapacke libdeflate libutf8proc)
if(NOT TARGET rankstream::csv)
  find_library(RANKSTREAM_CSV_LIBRARY csv REQUIRED)
  add_library(rankstream::csv UNKNOWN IMPORTED)
  set_target_properties(rankstream::csv PROPERTIES IMPORTED_LOCATION ${RANKSTREAM_CSV_LIBRARY})
endif()

set(rankstream_linked_libraries
    Threads::Threads fmt::fmt ZLIB::ZLIB PkgConfig::rankstream_system rankstream::csv)
