# OpenImageIO takes 50 to 250 ms to load, and OpenColorIO longer than the program itself. So only
# plug-ins link them: see src/io/files/plugin.h.

include(GNUInstallDirs)

# Not find_package: Debian's OpenImageIO demands OpenCV's headers, which nothing here needs, and its
# OpenColorIO has no package file.
find_path(OPENIMAGEIO_INCLUDE_DIR OpenImageIO/imageio.h REQUIRED)
find_library(OPENIMAGEIO_LIBRARY OpenImageIO REQUIRED)
find_library(OPENIMAGEIO_UTIL_LIBRARY OpenImageIO_Util REQUIRED)
find_path(OPENCOLORIO_INCLUDE_DIR OpenColorIO/OpenColorIO.h REQUIRED)
find_library(OPENCOLORIO_LIBRARY OpenColorIO REQUIRED)

file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

# Builds src/io/NAME/plugin as moblur-FILE_STEM. The remaining arguments are libraries.
function(add_plugin name file_stem include_directory)
  module_sources(sources io/${name}/plugin)
  add_library(moblur_${name} MODULE ${sources})
  set_target_properties(moblur_${name} PROPERTIES
    PREFIX "" OUTPUT_NAME moblur-${file_stem} CXX_VISIBILITY_PRESET hidden)
  target_include_directories(moblur_${name} PRIVATE include src)
  target_include_directories(moblur_${name} SYSTEM PRIVATE ${include_directory})
  target_link_libraries(moblur_${name} PRIVATE ${ARGN})
  add_dependencies(moblur_program moblur_${name})
  # The test programs look beside themselves too.
  set(file moblur-${file_stem}${CMAKE_SHARED_MODULE_SUFFIX})
  file(CREATE_LINK ../${file} ${PROJECT_BINARY_DIR}/tests/${file} SYMBOLIC)
endfunction()

add_plugin(raster picture ${OPENIMAGEIO_INCLUDE_DIR}
  ${OPENIMAGEIO_LIBRARY} ${OPENIMAGEIO_UTIL_LIBRARY} Imath::Imath fmt::fmt)
add_plugin(color color ${OPENCOLORIO_INCLUDE_DIR} ${OPENCOLORIO_LIBRARY})

file(RELATIVE_PATH plugin_directory ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR}/moblur)
target_compile_definitions(moblur_pipeline PRIVATE
  MOBLUR_PLUGIN_SUFFIX="${CMAKE_SHARED_MODULE_SUFFIX}" MOBLUR_PLUGIN_DIRECTORY="${plugin_directory}")
target_link_libraries(moblur_pipeline PRIVATE ${CMAKE_DL_LIBS})
