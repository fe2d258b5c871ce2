target_sources(_core PRIVATE debugger.cpp error.cpp location.cpp shared_library.cpp)
