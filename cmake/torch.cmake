# Defines `torch::cpu` from the `torch` package of QUADRIGA_PYTHON. find_package(Torch) is not used,
# because on a CUDA wheel it demands a CUDA toolkit.
set(QUADRIGA_PYTHON python3 CACHE STRING "The Python whose torch package holds the LibTorch to use")

execute_process(
  COMMAND ${QUADRIGA_PYTHON} -c
    "import importlib.util as u, sys; print(u.find_spec('torch').submodule_search_locations[0], sys.executable, sep=';')"
  OUTPUT_VARIABLE found OUTPUT_STRIP_TRAILING_WHITESPACE RESULT_VARIABLE failed ERROR_QUIET)
if(failed)
  message(FATAL_ERROR "${QUADRIGA_PYTHON} has no torch package. Install one, or name a Python that has "
                      "one: TORCH_PYTHON=/path/to/python for make, -DQUADRIGA_PYTHON=... for cmake.")
endif()
list(GET found 0 TORCH_ROOT)
list(GET found 1 QUADRIGA_PYTHON)  # in full, for a program that runs with another PATH

include(${CMAKE_CURRENT_LIST_DIR}/torch_version.cmake)
quadriga_torch_version(TORCH_VERSION ${TORCH_ROOT})
if(TORCH_VERSION VERSION_LESS 2.9)
  message(FATAL_ERROR "${QUADRIGA_PYTHON} has torch ${TORCH_VERSION}; Quadriga needs 2.9 or newer.")
endif()
message(STATUS "LibTorch ${TORCH_VERSION}: ${TORCH_ROOT}")

# conda's torch has only links here. Its libraries and headers lie in the environment's own folders.
file(REAL_PATH ${TORCH_ROOT}/lib/libtorch_cpu.so library)
cmake_path(GET library PARENT_PATH TORCH_LIBRARIES)
set(headers ${TORCH_ROOT}/include)
if(NOT EXISTS ${headers}/ATen)
  cmake_path(REPLACE_FILENAME TORCH_LIBRARIES include OUTPUT_VARIABLE headers)
endif()

add_library(torch::headers INTERFACE IMPORTED)
target_include_directories(torch::headers INTERFACE ${headers} ${headers}/torch/csrc/api/include)
target_compile_definitions(torch::headers INTERFACE USE_DISTRIBUTED USE_C10D_GLOO)

add_library(torch::cpu INTERFACE IMPORTED)
target_link_libraries(torch::cpu INTERFACE
  torch::headers ${TORCH_LIBRARIES}/libtorch_cpu.so ${TORCH_LIBRARIES}/libc10.so)
# LibTorch finds its own dependencies at run time, in the wheels beside it.
target_link_options(torch::cpu INTERFACE LINKER:--allow-shlib-undefined)

set(GLOO_HEADERS ${PROJECT_BINARY_DIR}/gloo_headers)
foreach(header algorithm common/error context rendezvous/store transport/device)
  file(CONFIGURE OUTPUT ${GLOO_HEADERS}/gloo/${header}.h
    CONTENT "#include \"quadriga/device/gloo_names.h\"\n")
endforeach()
