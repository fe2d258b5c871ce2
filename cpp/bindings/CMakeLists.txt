target_sources(_core PRIVATE errors.cpp module.cpp types.cpp)
