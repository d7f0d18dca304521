# What the builds of the framework wrappers in examples/ share. Each makes one shared library for a Python package.

set(ragged3d_root ${CMAKE_CURRENT_LIST_DIR}/..)
add_subdirectory(${ragged3d_root} ragged3d)
find_package(Python REQUIRED COMPONENTS Interpreter)

# Sets `result` to the list that `expression` gives in Python, with the framework that the user has installed: one that
# pip fetched for the build might have another ABI. Python's -E looks past pip's build environment.
function(ask_framework result module expression)
  foreach(flag -B -E)
    execute_process(COMMAND ${Python_EXECUTABLE} ${flag} -c "import ${module}; print(*${expression}, sep=';', end='')"
                    OUTPUT_VARIABLE answer ERROR_VARIABLE complaint RESULT_VARIABLE has_failed)
    if(NOT has_failed)
      set(${result} "${answer}" PARENT_SCOPE)
      return()
    endif()
  endforeach()
  message(FATAL_ERROR "${Python_EXECUTABLE} cannot import ${module}. Install it first, and with an installer other than "
                      "pip, pass --no-build-isolation.\n${complaint}")
endfunction()

# Sets with_cuda: whether the framework was built with CUDA and there is an nvcc, unless RAGGED3D_ENABLE_CUDA says.
macro(choose_backends framework_has_cuda)
  if(RAGGED3D_ENABLE_CUDA STREQUAL "AUTO" AND NOT "${framework_has_cuda}")
    set(RAGGED3D_ENABLE_CUDA OFF)
  endif()
  include(${ragged3d_root}/cmake/programs.cmake)
endmacro()

# The sources are compiled for the CPU, and again by nvcc for CUDA.
function(add_wrapper package)
  add_library(operators MODULE ${ARGN})
  if(with_cuda)
    foreach(source ${ARGN})
      file(CONFIGURE OUTPUT ${source}.cu CONTENT "#include \"${PROJECT_SOURCE_DIR}/${source}\"\n")
      target_sources(operators PRIVATE ${PROJECT_BINARY_DIR}/${source}.cu)
    endforeach()
    target_compile_definitions(operators PRIVATE RAGGED3D_WRAPPER_HAS_CUDA)
  endif()
  target_link_libraries(operators PRIVATE ragged3d::ragged3d)
  # Hidden, so that two wrappers in one process keep their own kernels.
  set_target_properties(operators PROPERTIES PREFIX "" CXX_VISIBILITY_PRESET hidden CUDA_VISIBILITY_PRESET hidden)
  install(TARGETS operators DESTINATION ${package})
endfunction()

# For a framework whose C++ ABI changes with each release. The package then refuses to load into another.
function(record_version package framework_version)
  file(CONFIGURE OUTPUT built_for.txt CONTENT ${framework_version})
  install(FILES ${PROJECT_BINARY_DIR}/built_for.txt DESTINATION ${package})
endfunction()
