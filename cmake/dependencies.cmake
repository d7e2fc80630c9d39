# The system's libraries, each as a target system::<name>.

# A conda compiler goes with the libraries of its own environment, not with those of /usr.
cmake_path(GET CMAKE_CXX_COMPILER PARENT_PATH programs)
cmake_path(GET programs PARENT_PATH environment)
if(EXISTS ${environment}/conda-meta)
  list(APPEND CMAKE_PREFIX_PATH ${environment})
endif()

# `library` is empty for one that has only headers.
macro(quadriga_dependency name header library apt conda)
  find_path(${name}_HEADERS ${header})
  if(NOT "${library}" STREQUAL "")
    find_library(${name}_LIBRARY ${library})
  endif()
  if(NOT ${name}_HEADERS OR "${${name}_LIBRARY}" MATCHES "NOTFOUND$")
    string(APPEND absent_libraries " ${name}")
    string(APPEND absent_from_apt " ${apt}")
    string(APPEND absent_from_conda " ${conda}")
  endif()
  add_library(system::${name} INTERFACE IMPORTED)
  target_include_directories(system::${name} INTERFACE "${${name}_HEADERS}")
  target_link_libraries(system::${name} INTERFACE ${${name}_LIBRARY})
  list(APPEND SYSTEM_HEADERS ${${name}_HEADERS})
  list(APPEND SYSTEM_LIBRARIES ${${name}_LIBRARY})
endmacro()

quadriga_dependency(curl curl/curl.h curl libcurl4-openssl-dev libcurl)
quadriga_dependency(icu unicode/utypes.h icuuc libicu-dev icu)
quadriga_dependency(jpeg turbojpeg.h turbojpeg libturbojpeg0-dev libjpeg-turbo)
quadriga_dependency(json nlohmann/json.hpp "" nlohmann-json3-dev nlohmann_json)
quadriga_dependency(pcre2 pcre2.h pcre2-8 libpcre2-dev pcre2)
quadriga_dependency(png png.h png libpng-dev libpng)
quadriga_dependency(sentencepiece sentencepiece_processor.h sentencepiece
  libsentencepiece-dev libsentencepiece)
quadriga_dependency(xxhash xxhash.h xxhash libxxhash-dev xxhash)
quadriga_dependency(yaml yaml-cpp/yaml.h yaml-cpp libyaml-cpp-dev yaml-cpp)
list(REMOVE_DUPLICATES SYSTEM_HEADERS)

if(absent_libraries)
  message(FATAL_ERROR "Quadriga needs libraries that are not installed:${absent_libraries}\n"
    "  On Debian or Ubuntu: sudo apt-get install${absent_from_apt}\n"
    "  Without root:        conda install -c conda-forge${absent_from_conda}\n"
    "docs/install.md has both routes in full.")
endif()

find_package(Threads REQUIRED)
