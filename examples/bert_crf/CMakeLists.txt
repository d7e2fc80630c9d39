cmake_minimum_required(VERSION 4.4)
project(BertCrf LANGUAGES CXX)

find_package(Quadriga REQUIRED)
add_executable(bert_crf bert_crf.cpp)
target_link_libraries(bert_crf PRIVATE Quadriga::Quadriga)
