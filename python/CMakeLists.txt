find_package(Python 3.11 COMPONENTS Interpreter Development.Module)
rankstream_require(Python_FOUND "Python's headers" python3-dev)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_DIR
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

file(GLOB binding_sources CONFIGURE_DEPENDS bindings/*.cc)
nanobind_add_module(_core NB_SUPPRESS_WARNINGS NB_DOMAIN rankstream ${binding_sources})
rankstream_compile_by_folder(_core)
target_compile_options(nanobind-static PRIVATE -Wno-shadow)

# Calls to a shared OpenBLAS would bind to whichever BLAS the process loaded first, such as
# PyTorch's, and its thread count would be shared with it. So the module has a hidden copy.
find_library(RANKSTREAM_openblas_ARCHIVE libopenblas.a)
rankstream_require(RANKSTREAM_openblas_ARCHIVE "OpenBLAS as a static library" libopenblas-pthread-dev)
find_library(RANKSTREAM_lapacke_ARCHIVE NAMES liblapacke.a libopenblas.a NAMES_PER_DIR)
find_library(RANKSTREAM_fortran_LIBRARY NAMES libgfortran.so.5 gfortran)
rankstream_require(RANKSTREAM_fortran_LIBRARY "The Fortran runtime" libgfortran5)
set(static_libraries ${RANKSTREAM_lapacke_ARCHIVE} ${RANKSTREAM_openblas_ARCHIVE}
                     ${RANKSTREAM_fortran_LIBRARY})
set(self_contained _core)

# A portable wheel must carry each shared library that it links, and all that those link. For
# libarchive that would be 35 MB of XML and Unicode code, which its readers here never call.
if(RANKSTREAM_PORTABLE)
  find_library(RANKSTREAM_archive_ARCHIVE libarchive.a REQUIRED)
  list(APPEND static_libraries ${RANKSTREAM_archive_ARCHIVE} z bz2 lzma zstd nettle)
  list(APPEND self_contained rankstream_cli)
endif()
foreach(target ${self_contained})
  # They go first, so that the shared ones are left with nothing to provide.
  get_target_property(linked ${target} LINK_LIBRARIES)
  set_property(TARGET ${target} PROPERTY LINK_LIBRARIES $<TARGET_FILE:rankstream> ${static_libraries}
                                                        ${linked} rankstream_internal)
  add_dependencies(${target} rankstream)
  target_link_options(${target} PRIVATE LINKER:--exclude-libs,ALL LINKER:--as-needed)
endforeach()

# It finds the plug-in for Arrow there.
set_target_properties(_core PROPERTIES BUILD_RPATH ${PROJECT_BINARY_DIR} INSTALL_RPATH $ORIGIN)

if(SKBUILD)
  install(TARGETS _core LIBRARY DESTINATION rankstream)
  install(TARGETS rankstream_cli RUNTIME DESTINATION rankstream/bin)
  install(FILES _rankstream_command.py DESTINATION .)
  return()
endif()

# The build folder's python/ is a package to import, which follows edits to the sources.
set(package ${CMAKE_CURRENT_BINARY_DIR}/rankstream)
set_target_properties(_core PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})
file(MAKE_DIRECTORY ${package}/bin)
file(CREATE_LINK ${PROJECT_BINARY_DIR}/rankstream ${package}/bin/rankstream SYMBOLIC)
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/_rankstream_command.py
     ${CMAKE_CURRENT_BINARY_DIR}/_rankstream_command.py SYMBOLIC)
file(GLOB entries CONFIGURE_DEPENDS rankstream/*)
foreach(entry ${entries})
  cmake_path(GET entry FILENAME name)
  if(NOT name STREQUAL __pycache__)
    file(CREATE_LINK ${entry} ${package}/${name} SYMBOLIC)
  endif()
endforeach()
