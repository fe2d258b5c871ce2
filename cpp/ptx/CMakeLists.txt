target_sources(_core PRIVATE snippet.cpp syntax.cpp)
