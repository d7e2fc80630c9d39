# quadriga._core, on the pybind11 that torch ships and was itself built with.
execute_process(
  COMMAND ${QUADRIGA_PYTHON} -c "import sysconfig; print(sysconfig.get_path('include'))"
  OUTPUT_VARIABLE headers OUTPUT_STRIP_TRAILING_WHITESPACE)
if(NOT EXISTS "${headers}/Python.h")
  message(WARNING "${QUADRIGA_PYTHON} has no headers, so the Python package will not be built. "
                  "On Debian or Ubuntu they are in python3-dev.")
  return()
endif()
set(Python_EXECUTABLE ${QUADRIGA_PYTHON})
find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)

file(GLOB sources CONFIGURE_DEPENDS bindings/*.cpp)
Python_add_library(quadriga_python MODULE WITH_SOABI ${sources})
target_include_directories(quadriga_python PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(quadriga_python PRIVATE quadriga_library ${TORCH_ROOT}/lib/libtorch_python.so)
set_target_properties(quadriga_python PROPERTIES OUTPUT_NAME _core UNITY_BUILD ON)
add_dependencies(quadriga_all quadriga_python)

# What quadriga._build compares with the torch that is installed.
set(BUILT_FOR ${PROJECT_BINARY_DIR}/python/_torch_version.txt)
set(BUILT_FOR ${BUILT_FOR} PARENT_SCOPE)
file(CONFIGURE OUTPUT ${BUILT_FOR} CONTENT "${TORCH_VERSION}\n")

if(QUADRIGA_IN_PLACE)
  set(package ${CMAKE_CURRENT_SOURCE_DIR}/quadriga)
  set_target_properties(quadriga_python PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY ${package} LINK_DEPENDS ${BUILT_FOR})
  add_custom_command(TARGET quadriga_python POST_BUILD
    COMMAND ${CMAKE_COMMAND} -E copy ${BUILT_FOR} ${package}
    COMMAND ${CMAKE_COMMAND} -E create_symlink ${PROJECT_BINARY_DIR}/quadriga-main ${package}/quadriga-main)
endif()
