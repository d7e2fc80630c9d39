# The compiler and libraries that Quadriga is built with, for a machine without root: docs/install.md.
name: quadriga
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python >=3.11,<3.14
  - pip
  - git
  - gxx_linux-64 >=16
  - cmake >=4.4
  - ninja
  - icu
  - libcurl
  - libjpeg-turbo
  - libpng
  - libsentencepiece <0.2.2
  - nlohmann_json
  - pcre2
  - xxhash
  - yaml-cpp
