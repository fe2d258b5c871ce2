# LLVM comes first: it is the dependency that pip cannot bring, so its absence should show at once.
set(CUJIT_LLVM_VERSIONS 22 21 20 19)
list(TRANSFORM CUJIT_LLVM_VERSIONS PREPEND /usr/lib/llvm- OUTPUT_VARIABLE llvm_folders)
find_package(LLVM CONFIG QUIET HINTS ${llvm_folders})
if(NOT LLVM_FOUND OR NOT LLVM_VERSION_MAJOR IN_LIST CUJIT_LLVM_VERSIONS)
  message(FATAL_ERROR
    "Building cujit needs the development package of LLVM 19 to 22. On Debian or Ubuntu:\n"
    "    sudo apt-get install llvm-19-dev libzstd-dev zlib1g-dev\n"
    "For an LLVM elsewhere, set CMAKE_PREFIX_PATH to its folder.")
endif()
message(STATUS "Using LLVM ${LLVM_PACKAGE_VERSION} from ${LLVM_DIR}")
llvm_map_components_to_libnames(CUJIT_LLVM_LIBRARIES core orcjit orcdebugging passes native)

find_package(Threads REQUIRED)
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module NumPy)
find_package(pybind11 CONFIG REQUIRED)
