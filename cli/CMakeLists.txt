add_executable(quadriga_main main.cpp help.cpp inventory.cpp launch.cpp worker.cpp)
target_include_directories(quadriga_main PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(quadriga_main PRIVATE quadriga_train)
target_precompile_headers(quadriga_main REUSE_FROM quadriga_data)
# A run path of the old kind would come before the LibTorch that a starter names.
target_link_options(quadriga_main PRIVATE LINKER:--enable-new-dtags)
set_target_properties(quadriga_main PROPERTIES
  OUTPUT_NAME quadriga-main RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
if(CUDA_MODULE)
  add_dependencies(quadriga_main quadriga_cuda)
endif()

add_executable(quadriga starter.cpp)
target_include_directories(quadriga PRIVATE ${PROJECT_SOURCE_DIR}/src ${PROJECT_BINARY_DIR}/generated)
set_target_properties(quadriga PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
add_dependencies(quadriga quadriga_main)
add_dependencies(quadriga_all quadriga)
