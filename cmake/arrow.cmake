# The native program reads Parquet and Arrow files through a plug-in that links Arrow's C++ library.
# That comes from pyarrow, if the build's Python has it, or else from a CMake package.
if(RANKSTREAM_PARQUET AND Python_EXECUTABLE)
  execute_process(
    COMMAND ${Python_EXECUTABLE} -c "import importlib.util as u; print(u.find_spec('pyarrow').origin)"
    OUTPUT_VARIABLE pyarrow_folder OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  cmake_path(GET pyarrow_folder PARENT_PATH pyarrow_folder)
  file(GLOB arrow_libraries ${pyarrow_folder}/libparquet.so.* ${pyarrow_folder}/libarrow.so.*)
endif()
if(RANKSTREAM_PARQUET AND NOT arrow_libraries)
  find_package(Parquet QUIET)
  if(Parquet_FOUND)
    set(arrow_libraries Parquet::parquet_shared)
  endif()
endif()
if(NOT arrow_libraries)
  file(REMOVE ${PROJECT_BINARY_DIR}/librankstream_arrow.so)
  return()
endif()

add_library(rankstream_arrow MODULE src/arrow/plugin.cc)
target_compile_features(rankstream_arrow PRIVATE cxx_std_20)
target_include_directories(rankstream_arrow PRIVATE src)
target_link_libraries(rankstream_arrow PRIVATE ${arrow_libraries} Threads::Threads)
set_target_properties(rankstream_arrow PROPERTIES CXX_VISIBILITY_PRESET hidden UNITY_BUILD OFF)
if(NOT Parquet_FOUND)
  target_include_directories(rankstream_arrow SYSTEM PRIVATE ${pyarrow_folder}/include)
endif()
add_dependencies(rankstream_cli rankstream_arrow)

include(GNUInstallDirs)
rankstream_fix_runpath(rankstream_arrow)
set_target_properties(rankstream_cli PROPERTIES
                      INSTALL_RPATH "$ORIGIN;$ORIGIN/../${CMAKE_INSTALL_LIBDIR}")
install(TARGETS rankstream_arrow LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
