# torch.__version__ of the package in `root`, such as 2.9.1+cpu, without importing it. Empty if
# there is no such package. CMake runs again when it changes.
function(quadriga_torch_version result root)
  set(line)
  if(EXISTS "${root}/version.py")
    file(STRINGS "${root}/version.py" line REGEX "^__version__")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${root}/version.py")
  endif()
  string(REGEX REPLACE ".*['\"](.+)['\"].*" "\\1" version "${line}")
  set(${result} "${version}" PARENT_SCOPE)
endfunction()
