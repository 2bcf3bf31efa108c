find_package(Python 3.11 COMPONENTS Interpreter Development.Module)
rankstream_require(Python_FOUND "Python's headers" python3-dev)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_DIR
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

# A portable wheel suits every Python from 3.11, because the part of nanobind that does not is left
# to the package nanobind-backend. Any other build holds that part itself.
if(RANKSTREAM_PORTABLE)
  set(backend BACKEND_MODULE nanobind_backend)
endif()
file(GLOB binding_sources CONFIGURE_DEPENDS bindings/*.cc)
nanobind_add_module(_core NB_SUPPRESS_WARNINGS NB_DOMAIN rankstream ${backend} ${binding_sources}
                    ../cli/processes.cc)
rankstream_compile_by_folder(_core)
if(TARGET nanobind-static)
  target_compile_options(nanobind-static PRIVATE -Wno-shadow)
endif()

# Calls to a shared OpenBLAS would bind to whichever BLAS the process loaded first, such as
# PyTorch's, and its thread count would be shared with it. So the module has a hidden copy.
find_library(RANKSTREAM_openblas_ARCHIVE libopenblas.a)
rankstream_require(RANKSTREAM_openblas_ARCHIVE "OpenBLAS as a static library" libopenblas-pthread-dev)
find_library(RANKSTREAM_lapacke_ARCHIVE NAMES liblapacke.a libopenblas.a NAMES_PER_DIR)
find_library(RANKSTREAM_fortran_LIBRARY NAMES libgfortran.so.5 gfortran)
rankstream_require(RANKSTREAM_fortran_LIBRARY "The Fortran runtime" libgfortran5)
set(static_libraries ${RANKSTREAM_lapacke_ARCHIVE} ${RANKSTREAM_openblas_ARCHIVE}
                     ${RANKSTREAM_fortran_LIBRARY})

# A portable wheel must carry each shared library that it links, and all that those link. For
# libarchive that would be 35 MB of XML and Unicode code, which its readers here never call.
if(RANKSTREAM_PORTABLE)
  find_library(RANKSTREAM_archive_ARCHIVE libarchive.a REQUIRED)
  # Expat counts as a part of every Linux for a wheel's name, but slim images lack it.
  find_library(RANKSTREAM_expat_ARCHIVE libexpat.a REQUIRED)
  list(APPEND static_libraries ${RANKSTREAM_expat_ARCHIVE} ${RANKSTREAM_archive_ARCHIVE}
                               z bz2 lzma zstd nettle)
  target_compile_definitions(_core PRIVATE RANKSTREAM_PORTABLE)
endif()
# They go first, so that the shared ones are left with nothing to provide.
target_link_libraries(_core PRIVATE $<TARGET_FILE:rankstream_commands> $<TARGET_FILE:rankstream>
                                    ${static_libraries} rankstream_internal)
target_include_directories(_core PRIVATE ../cli)
add_dependencies(_core rankstream_commands)
target_link_options(_core PRIVATE LINKER:--exclude-libs,ALL LINKER:--as-needed)

if(SKBUILD)
  install(TARGETS _core LIBRARY DESTINATION rankstream)
  install(FILES _rankstream_command.py DESTINATION .)
  return()
endif()

# The build folder's python/ is a package to import, which follows edits to the sources.
set(package ${CMAKE_CURRENT_BINARY_DIR}/rankstream)
set_target_properties(_core PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})
file(MAKE_DIRECTORY ${package})
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/_rankstream_command.py
     ${CMAKE_CURRENT_BINARY_DIR}/_rankstream_command.py SYMBOLIC)
file(GLOB entries CONFIGURE_DEPENDS rankstream/*)
foreach(entry ${entries})
  cmake_path(GET entry FILENAME name)
  if(NOT name STREQUAL __pycache__)
    file(CREATE_LINK ${entry} ${package}/${name} SYMBOLIC)
  endif()
endforeach()
