find_package(doctest 2.4 CONFIG REQUIRED)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(test_support STATIC ${support_sources})
target_include_directories(test_support PUBLIC .)
target_link_libraries(test_support PUBLIC moblur_cli doctest::doctest)
target_compile_definitions(test_support PUBLIC
  DOCTEST_CONFIG_SUPER_FAST_ASSERTS
  MOBLUR_PROGRAM="$<TARGET_FILE:moblur_program>"
  MOBLUR_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
# Tests spend far longer in the compiler than running.
target_compile_options(test_support PUBLIC -O0)
target_precompile_headers(test_support PRIVATE ${precompiled_headers} <filesystem> <fstream> <random>
  <doctest/doctest.h>)
# It configures doctest.h before including it.
set_source_files_properties(support/main.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON)

# One test program for each directory, mirroring src/.
file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *_test.cpp)
foreach(source IN LISTS test_sources)
  cmake_path(GET source PARENT_PATH directory)
  cmake_path(GET directory FILENAME module)
  if(NOT TARGET ${module}_test)
    add_executable(${module}_test)
    target_link_libraries(${module}_test PRIVATE test_support)
    if(NOT CMAKE_DISABLE_PRECOMPILE_HEADERS)
      target_precompile_headers(${module}_test REUSE_FROM test_support)
    endif()
    add_dependencies(${module}_test moblur_program)
    add_test(NAME ${module} COMMAND ${module}_test)
  endif()
  target_sources(${module}_test PRIVATE ${source})
endforeach()

# Under Clang, and so clang-tidy, the names that doctest generates collide in a unity build.
option(MOBLUR_UNITY_TESTS "Use unity builds for the larger test programs" ON)
if(MOBLUR_UNITY_TESTS)
  enable_unity_build(batch_test cli_test commands_test exr_test passes_test sequence_test)
endif()

# The longest start first, so that none is left to run alone.
set_tests_properties(passes commands PROPERTIES COST 1000)

add_test(NAME manual COMMAND moblur_manual --check ${PROJECT_SOURCE_DIR}/man/moblur.1)
add_test(NAME completion COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/cli/completion.sh
  $<TARGET_FILE:moblur_program> ${completion_directory}/moblur)
add_test(NAME full_disk COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/cli/full_disk.sh
  $<TARGET_FILE:moblur_program> "${PROJECT_SOURCE_DIR}/testdata/cross/sharp.%04d.exr")
set_tests_properties(full_disk PROPERTIES SKIP_RETURN_CODE 77)
add_test(NAME python_example COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/cli/python_example.py
  $<TARGET_FILE:moblur_program> ${PROJECT_SOURCE_DIR}/docs/batch.md ${PROJECT_SOURCE_DIR}/testdata/cross)

# Compiled here too, so that it gets the project's warnings and linters.
add_library(consumer OBJECT EXCLUDE_FROM_ALL package/consumer/main.cpp)
target_link_libraries(consumer PRIVATE moblur::moblur)

if(MOBLUR_SANITIZE)
  # Their default exit code of 1 would pass for an error that a test expects.
  get_directory_property(all_tests TESTS)
  set_property(TEST ${all_tests} PROPERTY ENVIRONMENT
    ASAN_OPTIONS=exitcode=66 UBSAN_OPTIONS=exitcode=66:print_stacktrace=1
    "LSAN_OPTIONS=print_suppressions=0:suppressions='${CMAKE_CURRENT_SOURCE_DIR}/known_leaks.txt'")
  # A known leak is reached through libstdc++, which only the slow unwinder gets past.
  set_property(TEST raster PROPERTY ENVIRONMENT_MODIFICATION
    ASAN_OPTIONS=string_append::fast_unwind_on_malloc=0)
else()
  add_test(NAME install COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/package/install.sh ${PROJECT_BINARY_DIR})
  set_tests_properties(install PROPERTIES ENVIRONMENT
    "CMAKE=${CMAKE_COMMAND};CXX=${CMAKE_CXX_COMPILER};CMAKE_GENERATOR=${CMAKE_GENERATOR}")
endif()
