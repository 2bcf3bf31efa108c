file(GLOB chapter_sources CONFIGURE_DEPENDS *.cc)
add_executable(chapter ${chapter_sources})
rankstream_compile_by_folder(chapter)
target_link_libraries(chapter PRIVATE rankstream::rankstream)
