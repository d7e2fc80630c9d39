find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(nlohmann_json 3.10 REQUIRED)
find_package(yaml-cpp REQUIRED)
find_package(CURL REQUIRED)
find_package(ICU REQUIRED COMPONENTS uc)
pkg_check_modules(PCRE2 REQUIRED IMPORTED_TARGET libpcre2-8)
pkg_check_modules(SENTENCEPIECE REQUIRED IMPORTED_TARGET sentencepiece)
# SentencePiece runs a model, but does not show all of its settings; protozero reads them.
find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_reader.hpp REQUIRED)
set_property(TARGET PkgConfig::SENTENCEPIECE APPEND PROPERTY
  INTERFACE_INCLUDE_DIRECTORIES ${PROTOZERO_INCLUDE_DIR})
pkg_check_modules(XXHASH REQUIRED IMPORTED_TARGET libxxhash)
find_library(CSV_LIBRARY csv REQUIRED)
# LibTorch holds Gloo's code, but not the Gloo headers that its own headers include.
find_path(GLOO_INCLUDE_DIR gloo/context.h REQUIRED)
