target_sources(_core PRIVATE type.cpp)
