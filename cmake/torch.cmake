# Defines `torch::cpu` from the `torch` package of QUADRIGA_PYTHON. find_package(Torch) is not used,
# because on a CUDA wheel it demands a CUDA toolkit.
set(QUADRIGA_PYTHON python3 CACHE STRING "The Python whose torch package holds the LibTorch to use")

execute_process(
  COMMAND ${QUADRIGA_PYTHON} -c
    "import importlib.metadata as m, importlib.util as u; print(u.find_spec('torch').submodule_search_locations[0], m.version('torch'), sep=';')"
  OUTPUT_VARIABLE found OUTPUT_STRIP_TRAILING_WHITESPACE RESULT_VARIABLE failed ERROR_QUIET)
if(failed)
  message(FATAL_ERROR "${QUADRIGA_PYTHON} has no torch package. Run `make build`, or name a Python "
                      "that has one: make build TORCH_PYTHON=/path/to/python")
endif()
list(GET found 0 TORCH_ROOT)
list(GET found 1 TORCH_VERSION)
if(TORCH_VERSION VERSION_LESS 2.9)
  message(FATAL_ERROR "${QUADRIGA_PYTHON} has torch ${TORCH_VERSION}; Quadriga needs 2.9 or newer.")
endif()
message(STATUS "LibTorch ${TORCH_VERSION}: ${TORCH_ROOT}")

add_library(torch::headers INTERFACE IMPORTED)
target_include_directories(torch::headers INTERFACE
  ${TORCH_ROOT}/include ${TORCH_ROOT}/include/torch/csrc/api/include ${GLOO_INCLUDE_DIR})
target_compile_definitions(torch::headers INTERFACE USE_DISTRIBUTED USE_C10D_GLOO)

add_library(torch::cpu INTERFACE IMPORTED)
target_link_libraries(torch::cpu INTERFACE
  torch::headers ${TORCH_ROOT}/lib/libtorch_cpu.so ${TORCH_ROOT}/lib/libc10.so)
# LibTorch finds its own dependencies at run time, in the wheels beside it.
target_link_options(torch::cpu INTERFACE LINKER:--allow-shlib-undefined)
