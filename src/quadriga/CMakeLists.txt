# One static library a folder, from every .cpp file in it but those for an instruction set
# and the CUDA module.
function(quadriga_layer name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${name}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "(_cpu|/cuda/module)\\.cpp$")
  add_library(quadriga_${name} STATIC ${sources})
  target_include_directories(quadriga_${name} PUBLIC ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(quadriga_${name} PUBLIC ${ARGN})
  add_dependencies(quadriga_all quadriga_${name})
  set_property(GLOBAL APPEND PROPERTY QUADRIGA_LAYERS quadriga_${name})
endfunction()

# A layer on LibTorch. They all share the precompiled header that the first one builds. Its
# templates still cost seconds in each compile, so files go several at a time, and names that are
# private to a file must differ within a layer.
function(quadriga_torch_layer name)
  quadriga_layer(${name} ${ARGN})
  target_precompile_headers(quadriga_${name} REUSE_FROM quadriga_data)
  set_target_properties(quadriga_${name} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 8)
endfunction()

# The vector kernels, once for an instruction set. at::vec picks its types by these definitions.
function(quadriga_vector_kernels isa)
  file(GLOB sources CONFIGURE_DEPENDS kernels/*_cpu.cpp)
  add_library(quadriga_${isa} OBJECT ${sources})
  target_include_directories(quadriga_${isa} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(quadriga_${isa} PRIVATE torch::headers)
  target_compile_definitions(quadriga_${isa} PRIVATE CPU_CAPABILITY=${isa} CPU_CAPABILITY_${isa})
  target_compile_options(quadriga_${isa} PRIVATE -O3 -fno-math-errno -mfma -mf16c ${ARGN})
  target_precompile_headers(quadriga_${isa} PRIVATE
    <ATen/core/Tensor.h> <ATen/cpu/vec/vec.h> <ATen/cpu/vec/functional.h>)
  target_sources(quadriga_kernels PRIVATE $<TARGET_OBJECTS:quadriga_${isa}>)
endfunction()

quadriga_layer(base system::json Threads::Threads system::xxhash system::yaml)
quadriga_layer(text quadriga_base system::icu system::pcre2 system::sentencepiece)
quadriga_layer(formats quadriga_base system::icu system::jpeg system::png)
quadriga_layer(metrics quadriga_base system::icu)
quadriga_layer(tables quadriga_text quadriga_formats quadriga_metrics)
set_target_properties(quadriga_tables PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 8)

quadriga_layer(data quadriga_base torch::cpu)
target_precompile_headers(quadriga_data PRIVATE precompiled.h)
quadriga_torch_layer(device quadriga_data ${CMAKE_DL_LIBS})
target_include_directories(quadriga_device PUBLIC ${PROJECT_BINARY_DIR}/generated)
set_source_files_properties(device/communicator.cpp PROPERTIES INCLUDE_DIRECTORIES ${GLOO_HEADERS})
quadriga_layer(hub quadriga_base system::curl torch::cpu)
quadriga_torch_layer(kernels quadriga_device quadriga_hub)
quadriga_torch_layer(nn quadriga_kernels)
quadriga_torch_layer(optim quadriga_kernels)
quadriga_torch_layer(parallel quadriga_nn)
quadriga_torch_layer(models quadriga_nn)
quadriga_torch_layer(tasks quadriga_models quadriga_tables)
quadriga_torch_layer(train quadriga_tasks quadriga_parallel quadriga_optim)
quadriga_torch_layer(library quadriga_train)

# The GPU kernels travel as text, and are compiled where they run.
file(GLOB gpu_sources CONFIGURE_DEPENDS base/mix.h kernels/common/*.h kernels/cuda/*.h kernels/*.cu)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${gpu_sources})
foreach(path IN LISTS gpu_sources)
  file(READ ${path} text)
  file(RELATIVE_PATH name ${PROJECT_SOURCE_DIR}/src ${path})
  string(APPEND GPU_SOURCES "{\"${name}\", R\"source(${text})source\"},\n")
endforeach()
configure_file(${PROJECT_SOURCE_DIR}/cmake/gpu_sources.cpp.in gpu_sources.cpp @ONLY)
target_sources(quadriga_kernels PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/gpu_sources.cpp)

if(CUDA_MODULE)
  add_library(quadriga_cuda MODULE device/cuda/module.cpp)
  target_include_directories(quadriga_cuda PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(quadriga_cuda PRIVATE torch::cuda)
  # So that a call which LibTorch does not export fails here, and not on a user's GPU.
  target_link_options(quadriga_cuda PRIVATE LINKER:--no-undefined)
  set_target_properties(quadriga_cuda PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endif()

# at::parallel_for is inline OpenMP: without the flag it runs on one thread.
set_source_files_properties(kernels/cpu.cpp PROPERTIES
  COMPILE_OPTIONS -fopenmp SKIP_PRECOMPILE_HEADERS ON)
target_link_options(quadriga_kernels INTERFACE -fopenmp)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  quadriga_vector_kernels(AVX2 -mavx2)
  quadriga_vector_kernels(AVX512 -mavx512f -mavx512bw -mavx512vl -mavx512dq)
endif()
