# The manual's reference sections and the shell completions, made from the options' declarations.

module_sources(manual_sources cli/manual)
add_executable(moblur_manual ${manual_sources})
target_link_libraries(moblur_manual PRIVATE moblur_cli)
target_compile_options(moblur_manual PRIVATE -O0)
enable_unity_build(moblur_manual)

add_custom_target(update-manual
  COMMAND moblur_manual --update ${PROJECT_SOURCE_DIR}/man/moblur.1 VERBATIM)

set(completion_directory ${PROJECT_BINARY_DIR}/completion)
add_custom_command(
  OUTPUT ${completion_directory}/moblur ${completion_directory}/_moblur ${completion_directory}/moblur.fish
  COMMAND moblur_manual --completion ${completion_directory}
  DEPENDS moblur_manual VERBATIM)
add_custom_target(completion ALL DEPENDS ${completion_directory}/moblur)
