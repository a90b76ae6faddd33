# What Axiscope is built with, for systems other than Debian 12. docs/installing.md says how to use it.
name: axiscope
channels:
  - conda-forge
dependencies:
  - gxx
  - binutils
  - cmake >=3.25
  - ninja
  - ccache
  - pkg-config
  - qt6-main >=6.4
  - qt6-wayland
  - adwaita-icon-theme
  - libgl-devel
  - libonnx
  - libprotobuf
  - flatbuffers
  - graphviz
  - eigen
  - openblas
  - libarchive
  - zlib
  - isa-l
  - nettle =3
  - nlohmann_json
  - hdf5
  - giflib
  - fmt
  - cli11
  - rapidcheck
  # For exporting WebAssembly, and for running exported code in the tests.
  - clang
  - lld
  - nodejs
