# Settings for the project's own programs. None of them reaches a user of the library's targets.

set(with_cuda ${RAGGED3D_ENABLE_CUDA})
if(RAGGED3D_ENABLE_CUDA STREQUAL "AUTO")
  include(CheckLanguage)
  check_language(CUDA)
  set(with_cuda ${CMAKE_CUDA_COMPILER})
endif()

if(with_cuda)
  if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
    # This machine's GPU, or Hopper where there is none to ask. Hopper's fastest convolutions need the "a".
    execute_process(COMMAND nvidia-smi --id=0 --query-gpu=compute_cap --format=csv,noheader
                    OUTPUT_VARIABLE capability ERROR_QUIET)
    if(NOT capability MATCHES "^9\\.0" AND capability MATCHES "^([0-9]+)\\.([0-9])")
      set(CMAKE_CUDA_ARCHITECTURES ${CMAKE_MATCH_1}${CMAKE_MATCH_2} CACHE STRING "CUDA architectures")
    else()
      set(CMAKE_CUDA_ARCHITECTURES 90a-real CACHE STRING "CUDA architectures")
    endif()
  endif()
  enable_language(CUDA)
endif()

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wpedantic;-Wshadow>"
                    "$<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-Wall,-Wextra>")

option(RAGGED3D_QUICK_BUILD "Compile as little as a machine without a GPU needs. The CUDA examples cannot run." OFF)
if(RAGGED3D_QUICK_BUILD)
  # A target's sources are one translation unit, so that they share the work on the library's templates.
  set(CMAKE_UNITY_BUILD ON)
  set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
  # For code that runs too briefly to repay optimisation.
  set(quick_O0 $<$<COMPILE_LANGUAGE:CXX>:-O0>)
  set(quick_O1 $<$<COMPILE_LANGUAGE:CXX>:-O1>)
  # For programs whose kernels of the library are also in the tests or the benchmark, which generate code for them.
  set(quick_no_kernels $<$<COMPILE_LANGUAGE:CUDA>:-fdevice-syntax-only>)
endif()
