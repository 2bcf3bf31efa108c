# The libraries that a program linking rankstream needs too. The installed package reads this file.

# Stops unless the variable named `found` is true.
function(rankstream_require found what package)
  if(NOT ${found})
    message(FATAL_ERROR "${what} was not found. On Debian, install the package ${package}, or run "
                        "`make setup` in rankstream's source for everything that it needs.")
  endif()
endfunction()

find_package(Threads REQUIRED)
find_package(Iconv REQUIRED)
find_package(PkgConfig QUIET)
rankstream_require(PKG_CONFIG_FOUND pkg-config pkg-config)
find_package(fmt 9 QUIET)
rankstream_require(fmt_FOUND "fmt 9" libfmt-dev)
set(rankstream_linked_libraries Threads::Threads Iconv::Iconv fmt::fmt ${CMAKE_DL_LIBS})

macro(rankstream_find_module name package)
  pkg_check_modules(rankstream_${name} QUIET IMPORTED_TARGET ${name})
  rankstream_require(rankstream_${name}_FOUND ${name} ${package})
  list(APPEND rankstream_linked_libraries PkgConfig::rankstream_${name})
endmacro()
rankstream_find_module(libhwy libhwy-dev)
rankstream_find_module(libarchive libarchive-dev)
rankstream_find_module(expat libexpat1-dev)
rankstream_find_module(libisal libisal-dev)
rankstream_find_module(libutf8proc libutf8proc-dev)

# These may come without a package file. From version 3, FLINT holds Arb.
macro(rankstream_find_library name package)
  find_library(RANKSTREAM_${name}_LIBRARY NAMES ${ARGN} NAMES_PER_DIR)
  rankstream_require(RANKSTREAM_${name}_LIBRARY "The library ${name}" ${package})
  if(NOT TARGET rankstream::${name})
    add_library(rankstream::${name} UNKNOWN IMPORTED)
    set_target_properties(rankstream::${name} PROPERTIES IMPORTED_LOCATION ${RANKSTREAM_${name}_LIBRARY})
  endif()
  list(APPEND rankstream_linked_libraries rankstream::${name})
endmacro()
rankstream_find_library(lapacke liblapacke-dev lapacke openblas)
rankstream_find_library(openblas libopenblas-pthread-dev openblas)
rankstream_find_library(csv libcsv-dev csv)
rankstream_find_library(arb libflint-arb-dev flint-arb arb flint)
rankstream_find_library(flint libflint-arb-dev flint)
