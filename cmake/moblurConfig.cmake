include(${CMAKE_CURRENT_LIST_DIR}/moblurTargets.cmake)

# A bundled C++ runtime may be newer than the compiler's own, and a process can have only one.
cmake_path(SET moblur_runtime NORMALIZE ${CMAKE_CURRENT_LIST_DIR}/../../moblur/libstdc++.so.6)
if(EXISTS ${moblur_runtime})
  set_property(TARGET moblur::moblur APPEND PROPERTY INTERFACE_LINK_LIBRARIES ${moblur_runtime})
endif()
unset(moblur_runtime)
