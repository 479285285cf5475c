cmake_minimum_required(VERSION 4.4)
project(moblur VERSION 0.3.0 DESCRIPTION "Motion blur for rendered EXR sequences" LANGUAGES CXX)

if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16)
  message(FATAL_ERROR "moblur needs GCC 16 or later, and this is ${CMAKE_CXX_COMPILER_VERSION}. "
    "See docs/installing.md.")
endif()

option(MOBLUR_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(MOBLUR_UNITY "Use unity builds" ON)
set(MOBLUR_SANITIZE OFF CACHE STRING "ON for ASan and UBSan, thread for TSan")
option(MOBLUR_BUNDLE "Install the third-party libraries too, for a self-contained package" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -fno-math-errno)
if(MOBLUR_SANITIZE STREQUAL thread)
  add_compile_options(-fsanitize=thread -O1 -g1)
  add_link_options(-fsanitize=thread)
elseif(MOBLUR_SANITIZE)
  set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
  add_compile_options(${sanitizers} -Og -g1 -fno-omit-frame-pointer -D_GLIBCXX_ASSERTIONS)
  add_link_options(${sanitizers})
endif()

find_package(Imath 3.1 CONFIG REQUIRED)
find_package(OpenEXR 3.1 CONFIG REQUIRED)
find_package(TBB 2021.5 CONFIG REQUIRED)
find_package(hwy 1.0 CONFIG REQUIRED)
find_package(fmt 9 CONFIG REQUIRED)
find_package(CLI11 2.1 CONFIG REQUIRED)
find_package(nlohmann_json 3.11 CONFIG REQUIRED)
# Debian's libdeflate and ISA-L have no CMake config.
find_path(DEFLATE_INCLUDE_DIR libdeflate.h REQUIRED)
find_library(DEFLATE_LIBRARY deflate REQUIRED)
find_path(ISAL_INCLUDE_DIR isa-l/igzip_lib.h REQUIRED)
find_library(ISAL_LIBRARY isal REQUIRED)

# The .cpp files of the named directories under src/.
function(module_sources result)
  list(TRANSFORM ARGN REPLACE ".+" "${PROJECT_SOURCE_DIR}/src/\\0/*.cpp")
  file(GLOB sources CONFIGURE_DEPENDS ${ARGN})
  set(${result} ${sources} PARENT_SCOPE)
endfunction()

# Compiles each target as one translation unit, so that its headers are parsed and its templates
# instantiated once. File-local names must then be unique within the target.
function(enable_unity_build)
  set_target_properties(${ARGN} PROPERTIES UNITY_BUILD ${MOBLUR_UNITY} UNITY_BUILD_BATCH_SIZE 0)
endfunction()

# Usage requirements of all the project's code. Kernels are built for AVX-512, AVX2 and the baseline;
# Highway's other x86 targets would add build time and no speed, and SVE's vectors cannot be
# members of a struct.
add_library(moblur_internal INTERFACE)
target_include_directories(moblur_internal INTERFACE src)
target_compile_definitions(moblur_internal INTERFACE
  "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SSE4|(HWY_AVX3-1)|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128)")
target_link_libraries(moblur_internal INTERFACE Imath::Imath TBB::tbb TBB::tbbmalloc hwy::hwy fmt::fmt)

# Headers that most sources include. Parsing them takes longer than compiling a typical file.
set(precompiled_headers <algorithm> <array> <atomic> <cmath> <functional> <map> <memory> <mutex>
  <numeric> <optional> <ranges> <set> <span> <string> <vector> <fmt/format.h>)

# The public library works on pixels in memory and knows no files. It is shared, so that its users
# need none of its dependencies' headers. The program takes the same objects in, to start sooner.
module_sources(library_sources core/*)
add_library(moblur_core STATIC ${library_sources})
set_target_properties(moblur_core PROPERTIES
  POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
# The compiler would fuse multiplications and additions on some CPUs only, and they would then
# disagree on whatever is decided by the result. Without traps it vectorizes loops that compare.
target_compile_options(moblur_core PRIVATE -fno-semantic-interposition -ffp-contract=off -fno-trapping-math)
target_include_directories(moblur_core PUBLIC include)
target_link_libraries(moblur_core PUBLIC moblur_internal)
target_precompile_headers(moblur_core PRIVATE ${precompiled_headers} <hwy/base.h>)
# One translation unit for each directory, but for the sources that Highway includes once per target.
set_target_properties(moblur_core PROPERTIES UNITY_BUILD ${MOBLUR_UNITY} UNITY_BUILD_MODE GROUP)
foreach(source IN LISTS library_sources)
  file(STRINGS ${source} highway_include REGEX "hwy/foreach_target")
  if(NOT highway_include)
    string(REGEX REPLACE ".*/([^/]+)/[^/]+$" "\\1" directory ${source})
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${directory})
  endif()
endforeach()

add_library(moblur_library SHARED $<TARGET_OBJECTS:moblur_core>)
add_library(moblur::moblur ALIAS moblur_library)
set_target_properties(moblur_library PROPERTIES OUTPUT_NAME moblur EXPORT_NAME moblur
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
# Its headers ask no more than this of a host application.
target_compile_features(moblur_library PUBLIC cxx_std_20)
target_include_directories(moblur_library PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(moblur_library PRIVATE moblur_internal)
target_link_options(moblur_library PRIVATE LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map)

# Everything between files and the library. The sources that loop over pixels or bytes are a target
# of their own, which is fully optimized. The others compile in half the time at -O1.
set(control_code_options $<$<CONFIG:Release>:-O1>)
module_sources(pixel_sources io/exr io/raster)
foreach(name io/files/checksum passes/layer_statistics passes/matte passes/named_ids passes/parts
    passes/viewer)
  list(APPEND pixel_sources ${PROJECT_SOURCE_DIR}/src/${name}.cpp)
endforeach()
add_library(moblur_pipeline_pixels OBJECT ${pixel_sources})
target_compile_definitions(moblur_pipeline_pixels PUBLIC MOBLUR_VERSION="${PROJECT_VERSION}")
target_link_libraries(moblur_pipeline_pixels
  PUBLIC moblur_core OpenEXR::OpenEXR OpenEXR::OpenEXRCore nlohmann_json::nlohmann_json
  PRIVATE ${DEFLATE_LIBRARY} ${ISAL_LIBRARY})
target_include_directories(moblur_pipeline_pixels SYSTEM PRIVATE ${DEFLATE_INCLUDE_DIR} ${ISAL_INCLUDE_DIR})
enable_unity_build(moblur_pipeline_pixels)
# Highway includes this file once for each CPU target.
set_source_files_properties(src/io/exr/zip.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

module_sources(pipeline_sources io/* batch passes)
list(REMOVE_ITEM pipeline_sources ${pixel_sources})
add_library(moblur_pipeline STATIC ${pipeline_sources})
target_link_libraries(moblur_pipeline PUBLIC moblur_pipeline_pixels)
target_compile_options(moblur_pipeline PRIVATE ${control_code_options})
enable_unity_build(moblur_pipeline)

module_sources(cli_sources commands commands/* cli)
list(FILTER cli_sources EXCLUDE REGEX "/main[.]cpp$")
add_library(moblur_cli STATIC ${cli_sources})
target_link_libraries(moblur_cli PUBLIC moblur_pipeline PRIVATE CLI11::CLI11)
target_compile_options(moblur_cli PRIVATE ${control_code_options})
enable_unity_build(moblur_cli)

add_executable(moblur_program src/cli/main.cpp)
set_target_properties(moblur_program PROPERTIES OUTPUT_NAME moblur)
target_link_libraries(moblur_program PRIVATE moblur_cli)
target_compile_options(moblur_program PRIVATE ${control_code_options})

add_executable(moblur_probe EXCLUDE_FROM_ALL bench/probe.cpp)
target_link_libraries(moblur_probe PRIVATE moblur_pipeline)

include(cmake/plugins.cmake)
include(cmake/manual.cmake)
include(cmake/install.cmake)

if(MOBLUR_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
