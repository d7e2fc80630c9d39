# The example, on the library of this build. Its own CMakeLists.txt is for an installed one.
add_executable(bert_crf bert_crf/bert_crf.cpp)
target_link_libraries(bert_crf PRIVATE quadriga_library)
target_precompile_headers(bert_crf REUSE_FROM quadriga_data)
