# Compiles each folder of `target` as one unit, unless CMAKE_UNITY_BUILD is off. Most of the time to
# build and lint goes into library headers, which are then read once for a folder.
function(rankstream_compile_by_folder target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  # Highway includes a kernel's file again for each instruction set.
  list(FILTER sources EXCLUDE REGEX "/src/(kernels/[a-z0-9_]+|core/matrix_sums)\\.cc$")
  foreach(source ${sources})
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(GET folder FILENAME name)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${name})
  endforeach()
endfunction()
