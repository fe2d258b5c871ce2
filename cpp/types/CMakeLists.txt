target_sources(_core PRIVATE conversion.cpp dtype.cpp host_value.cpp mangling.cpp type.cpp)
