name: moblur
channels:
  - conda-forge
  - nodefaults
dependencies:
  - gxx=16
  - cmake>=4.4
  - ninja
  - openexr>=3.4
  - imath>=3.2
  - libdeflate
  - isa-l>=2.32
  - libopenimageio>=3.1
  - libopencolorio>=2.5
  - tbb-devel>=2023.1
  - libhwy>=1.4
  - cli11>=2.7
  - fmt>=12.2
  - nlohmann_json>=3.12
  - doctest>=2.5
  - python
