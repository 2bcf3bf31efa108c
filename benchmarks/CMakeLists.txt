add_executable(fused_step fused_step.cc)
target_include_directories(fused_step PRIVATE .)
target_link_libraries(fused_step PRIVATE rankstream rankstream_internal)
