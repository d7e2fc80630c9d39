# Two components. `cxx` is what `cmake --install` gives:
#
#   bin/quadriga   include/quadriga/   lib/quadriga/   lib/cmake/Quadriga/
#
# `python` is the compiled part of the wheel, and is installed only when it is named.
include(CMakePackageConfigHelpers)

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME cxx)
set(HEADER_FOLDER include)
set(OWN_FOLDER lib/quadriga)  # cli/starter.cpp looks here

# The libraries that the loader does not find by itself, such as conda's. LibTorch is not among
# them: it is loaded, or put on the loader's path, by whatever has checked its version.
set(folders)
foreach(library IN LISTS SYSTEM_LIBRARIES)
  cmake_path(GET library PARENT_PATH folder)
  if(NOT folder MATCHES "^(/usr)?/lib(64|/${CMAKE_LIBRARY_ARCHITECTURE})?$")
    list(APPEND folders ${folder})
  endif()
endforeach()
list(REMOVE_DUPLICATES folders)

set(binaries quadriga_main)
if(CUDA_MODULE)
  list(APPEND binaries quadriga_cuda)
endif()
get_property(layers GLOBAL PROPERTY QUADRIGA_LAYERS)
set_target_properties(${binaries} PROPERTIES INSTALL_RPATH "$ORIGIN;${folders}")

install(TARGETS quadriga DESTINATION bin)
install(TARGETS ${binaries} ${layers} DESTINATION ${OWN_FOLDER})
install(DIRECTORY src/quadriga ${PROJECT_BINARY_DIR}/generated/quadriga
  DESTINATION ${HEADER_FOLDER} FILES_MATCHING PATTERN *.h)

# The linker needs an archive before those that it uses.
list(REVERSE layers)
list(TRANSFORM layers REPLACE "(.+)" "lib\\1.a" OUTPUT_VARIABLE ARCHIVES)
get_target_property(TORCH_HEADERS torch::headers INTERFACE_INCLUDE_DIRECTORIES)
get_target_property(TORCH_DEFINITIONS torch::headers INTERFACE_COMPILE_DEFINITIONS)
string(JOIN : RUN_PATH ${TORCH_LIBRARIES} ${folders})
configure_package_config_file(cmake/QuadrigaConfig.cmake.in package/QuadrigaConfig.cmake
  INSTALL_DESTINATION lib/cmake/Quadriga PATH_VARS OWN_FOLDER HEADER_FOLDER
  NO_SET_AND_CHECK_MACRO NO_CHECK_REQUIRED_COMPONENTS_MACRO)
write_basic_package_version_file(package/QuadrigaConfigVersion.cmake COMPATIBILITY SameMinorVersion)
configure_file(cmake/torch_version.cmake package/torch_version.cmake COPYONLY)
install(DIRECTORY ${PROJECT_BINARY_DIR}/package/ DESTINATION lib/cmake/Quadriga)

if(TARGET quadriga_python)
  set_target_properties(quadriga_python PROPERTIES INSTALL_RPATH "$ORIGIN;${folders}")
  install(TARGETS quadriga_python ${binaries} DESTINATION quadriga COMPONENT python EXCLUDE_FROM_ALL)
  install(FILES ${BUILT_FOR} DESTINATION quadriga COMPONENT python EXCLUDE_FROM_ALL)
endif()
