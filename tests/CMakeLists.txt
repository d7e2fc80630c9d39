find_package(GTest REQUIRED)

# tests/<folder>/*_test.cpp make one program, test_<folder>. Each *_probe.cpp is a program of its
# own, through which a Python test compares C++ code with an oracle.
function(quadriga_tests folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*_test.cpp)
  if(sources)
    add_executable(test_${folder} ${sources})
    target_include_directories(test_${folder} PRIVATE ${PROJECT_SOURCE_DIR})
    target_link_libraries(test_${folder} PRIVATE ${ARGN} GTest::gmock_main rapidcheck)
    target_compile_options(test_${folder} PRIVATE -O0)
    add_test(NAME ${folder} COMMAND test_${folder})
  endif()
  file(GLOB probes CONFIGURE_DEPENDS ${folder}/*_probe.cpp)
  foreach(probe IN LISTS probes)
    get_filename_component(name ${probe} NAME_WE)
    add_executable(${name} ${probe})
    target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR})
    target_link_libraries(${name} PRIVATE ${ARGN})
  endforeach()
endfunction()

quadriga_tests(base quadriga_base)
quadriga_tests(text quadriga_text)
quadriga_tests(formats quadriga_formats)
quadriga_tests(metrics quadriga_metrics)
quadriga_tests(tables quadriga_tables)
quadriga_tests(hub quadriga_hub)
foreach(folder data device kernels models nn optim parallel tasks train)
  quadriga_tests(${folder} quadriga_train)
endforeach()
quadriga_tests(library quadriga_library)

# The kernels again, on the narrower instruction set, and the trainer on the plain twins.
add_test(NAME kernels_avx2 COMMAND test_kernels --gtest_filter=-*GpuKernel*)
set_tests_properties(kernels_avx2 PROPERTIES ENVIRONMENT ATEN_CPU_CAPABILITY=avx2)
add_test(NAME parallel_plain COMMAND test_parallel --gtest_filter=*GivesTheGradientOf*)
# Their workers are threads, which share the cores.
set_tests_properties(parallel library PROPERTIES ENVIRONMENT OMP_NUM_THREADS=1)
set_tests_properties(parallel_plain PROPERTIES ENVIRONMENT ATEN_CPU_CAPABILITY=default)

add_library(kill_at_change SHARED support/kill_at_change.cpp)
add_library(mock_driver SHARED support/mock_driver.cpp)
set_target_properties(mock_driver PROPERTIES
  OUTPUT_NAME cuda SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY mock_driver CXX_VISIBILITY_PRESET default)

# For the emulation of GPU kernels.
add_dependencies(test_kernels mock_driver)
target_compile_definitions(test_kernels PRIVATE QUADRIGA_COMPILER="${CMAKE_CXX_COMPILER}"
  QUADRIGA_ROOT="${PROJECT_SOURCE_DIR}" QUADRIGA_MOCK_DRIVER="$<TARGET_FILE:mock_driver>")
if(CUDA_MODULE)
  add_dependencies(test_kernels quadriga_cuda)
endif()
