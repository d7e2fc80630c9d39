# One static library a folder, from every .cpp file in it.
function(quadriga_layer name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${name}/*.cpp)
  if(NOT sources)
    return()
  endif()
  add_library(quadriga_${name} STATIC ${sources})
  target_include_directories(quadriga_${name} PUBLIC ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(quadriga_${name} PUBLIC ${ARGN})
endfunction()

quadriga_layer(base nlohmann_json::nlohmann_json Threads::Threads PkgConfig::XXHASH yaml-cpp)
quadriga_layer(text quadriga_base ICU::uc PkgConfig::PCRE2)
quadriga_layer(formats quadriga_base)
quadriga_layer(metrics quadriga_base)

quadriga_layer(hub quadriga_base CURL::libcurl torch::cpu)
