target_sources(_core PRIVATE error.cpp location.cpp shared_library.cpp)
