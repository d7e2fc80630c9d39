add_executable(quadriga main.cpp help.cpp)
target_include_directories(quadriga PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(quadriga PRIVATE quadriga_train)
target_precompile_headers(quadriga REUSE_FROM quadriga_data)
set_source_files_properties(help.cpp PROPERTIES
  COMPILE_DEFINITIONS QUADRIGA_VERSION="${PROJECT_VERSION}")
set_target_properties(quadriga PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
