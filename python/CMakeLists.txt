# quadriga._core, on the pybind11 that torch ships and was itself built with.
set(Python_EXECUTABLE ${QUADRIGA_PYTHON})
find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)

file(GLOB sources CONFIGURE_DEPENDS bindings/*.cpp)
Python_add_library(quadriga_python MODULE WITH_SOABI ${sources})
target_include_directories(quadriga_python PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(quadriga_python PRIVATE quadriga_library ${TORCH_ROOT}/lib/libtorch_python.so)
set_target_properties(quadriga_python PROPERTIES
  OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/quadriga)
