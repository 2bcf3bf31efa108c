# The libraries that a program linking rankstream needs too. The installed package reads this file.
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(fmt 9 REQUIRED)
find_package(ZLIB REQUIRED)
pkg_check_modules(rankstream_system REQUIRED IMPORTED_TARGET
                  libhwy openblas lapacke libdeflate libutf8proc)
# These come without a package file. From version 3, FLINT holds Arb.
find_library(RANKSTREAM_csv_LIBRARY csv REQUIRED)
find_library(RANKSTREAM_arb_LIBRARY NAMES flint-arb arb flint REQUIRED)
find_library(RANKSTREAM_flint_LIBRARY flint REQUIRED)
foreach(name csv arb flint)
  if(NOT TARGET rankstream::${name})
    add_library(rankstream::${name} UNKNOWN IMPORTED)
    set_target_properties(rankstream::${name} PROPERTIES IMPORTED_LOCATION ${RANKSTREAM_${name}_LIBRARY})
  endif()
endforeach()

set(rankstream_linked_libraries
    Threads::Threads fmt::fmt ZLIB::ZLIB PkgConfig::rankstream_system rankstream::csv
    rankstream::arb rankstream::flint)
