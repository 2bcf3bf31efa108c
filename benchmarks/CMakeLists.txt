add_executable(hot_kernels hot_kernels.cc)
target_include_directories(hot_kernels PRIVATE .)
target_link_libraries(hot_kernels PRIVATE rankstream rankstream_internal)

# The benchmark compiles it again beside each model. Here it is only checked.
add_library(one_row OBJECT one_row.cc)
