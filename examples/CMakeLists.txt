# Each example is a project of its own. This target only tells clang-tidy how to compile them.
file(GLOB sources CONFIGURE_DEPENDS */*.cpp)
if(sources)
  get_property(layers GLOBAL PROPERTY QUADRIGA_LAYERS)
  add_library(quadriga_examples OBJECT EXCLUDE_FROM_ALL ${sources})
  target_link_libraries(quadriga_examples PRIVATE ${layers})
endif()
