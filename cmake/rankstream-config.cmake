include(${CMAKE_CURRENT_LIST_DIR}/linked-libraries.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/rankstream-targets.cmake)
