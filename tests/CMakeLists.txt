find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
include(GoogleTest)

file(GLOB test_sources CONFIGURE_DEPENDS */*_test.cc */*/*_test.cc support/*.cc)
add_executable(rankstream_tests ${test_sources})
rankstream_compile_by_folder(rankstream_tests)
target_include_directories(rankstream_tests PRIVATE .)
target_compile_definitions(rankstream_tests PRIVATE FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/fixtures")
target_link_libraries(rankstream_tests PRIVATE rankstream rankstream_internal GTest::gtest_main
                                               GTest::gmock rapidcheck)
# The oracles are plain loops, so light optimization is enough, and it halves the time to build.
target_compile_options(rankstream_tests PRIVATE -O1)
gtest_discover_tests(rankstream_tests DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 600)
