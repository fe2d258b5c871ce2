target_sources(_core PRIVATE dtype.cpp host_value.cpp type.cpp)
