cmake_minimum_required(VERSION 4.4)
project(Quadriga VERSION 0.1.0 LANGUAGES CXX)

option(QUADRIGA_WERROR "Treat compiler warnings as errors" OFF)
option(QUADRIGA_TESTS "Define the test and benchmark targets" OFF)
option(QUADRIGA_IN_PLACE "Build the Python package where its sources are" OFF)

include(cmake/compiler.cmake)
include(cmake/dependencies.cmake)
include(cmake/torch.cmake)
include(cmake/cuda.cmake)
configure_file(cmake/build.h.in generated/quadriga/build.h @ONLY)

add_custom_target(quadriga_all)  # what a user gets: no tests or benchmarks
add_subdirectory(src/quadriga)
add_subdirectory(cli)
add_subdirectory(python)
include(cmake/install.cmake)
if(QUADRIGA_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
  add_subdirectory(examples)
endif()
