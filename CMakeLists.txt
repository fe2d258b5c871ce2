cmake_minimum_required(VERSION 3.22)
# LLVM's package configuration probes with the C compiler.
project(cujit LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# llvmlite and Triton bring their own LLVM into the process, so ours must stay private.
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)

include(cmake/FindDependencies.cmake)

Python_add_library(_core MODULE WITH_SOABI)
target_include_directories(_core PRIVATE cpp)
target_include_directories(_core SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
target_compile_options(_core PRIVATE -Wall -Wextra -Wno-missing-field-initializers
                                     -ffp-contract=off -ffunction-sections -fdata-sections)
target_precompile_headers(_core PRIVATE cpp/support/precompiled.h)
target_link_options(_core PRIVATE LINKER:--gc-sections LINKER:--as-needed LINKER:-Bsymbolic
                    LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map)
target_link_libraries(_core PRIVATE pybind11::headers Python::NumPy ${CUJIT_LLVM_LIBRARIES}
                                    Threads::Threads ${CMAKE_DL_LIBS})

# In dependency order: a folder includes only folders before it.
foreach(folder support types ir ptx frontend builtins typing passes codegen nvvm cpu compiler runtime
               launch bindings)
  add_subdirectory(cpp/${folder})
endforeach()

install(TARGETS _core DESTINATION cujit)
