# What a run on GPUs needs to know of this torch, and `torch::cuda` if CUDA's headers can be found.
# They come with torch's own dependencies from PyPI; a toolkit is looked at last.

# Importing torch takes seconds, so the answer is kept.
if(NOT TORCH_ASKED STREQUAL "${TORCH_ROOT} ${TORCH_VERSION}")
  execute_process(
    COMMAND ${QUADRIGA_PYTHON} -c
      "import torch; v = torch.version.cuda; print(v.split('.')[0] if v else 0, v and torch._C._cuda_getArchFlags() or 'none', sep=';')"
    OUTPUT_VARIABLE found OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  set(TORCH_CUDA "${found}" CACHE INTERNAL "")
  set(TORCH_ASKED "${TORCH_ROOT} ${TORCH_VERSION}" CACHE INTERNAL "")
endif()
list(GET TORCH_CUDA 0 TORCH_CUDA_MAJOR)
list(GET TORCH_CUDA 1 TORCH_ARCHITECTURES)

cmake_path(GET TORCH_ROOT PARENT_PATH packages)
file(GLOB places ${packages}/nvidia/*/include ${packages}/nvidia/*/include/cccl)
list(APPEND places ${packages}/triton/backends/nvidia/include $ENV{CUDA_HOME}/include /usr/local/cuda/include)
set(folders)
set(absent)
foreach(header cuda_runtime.h cublas_v2.h cusparse.h cusolverDn.h nccl.h nv/target crt/host_config.h)
  unset(folder)
  find_path(folder ${header} HINTS ${places} NO_CACHE)
  if(folder)
    list(APPEND folders ${folder})
  else()
    list(APPEND absent ${header})
  endif()
endforeach()

if(TORCH_CUDA_MAJOR AND absent)
  message(WARNING "Found no ${absent}, so GPUs will be joined through the host, without NCCL.")
elseif(TORCH_CUDA_MAJOR)
  set(CUDA_MODULE libquadriga_cuda.so)
  set(CMAKE_BUILD_RPATH ${PROJECT_BINARY_DIR})  # where the programs of this build look for it
  add_library(torch::cuda INTERFACE IMPORTED)
  target_include_directories(torch::cuda INTERFACE ${folders})
  target_compile_definitions(torch::cuda INTERFACE USE_C10D_NCCL)
  target_link_libraries(torch::cuda INTERFACE
    torch::cpu ${TORCH_LIBRARIES}/libtorch_cuda.so ${TORCH_LIBRARIES}/libc10_cuda.so)
endif()
