add_executable(fused_step fused_step.cc)
target_include_directories(fused_step PRIVATE .)
target_link_libraries(fused_step PRIVATE rankstream rankstream_internal)

# The benchmark compiles it again beside each model. Here it is only checked.
add_library(one_row OBJECT one_row.cc)
