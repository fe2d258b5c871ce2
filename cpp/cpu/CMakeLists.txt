target_sources(_core PRIVATE)
target_sources(_core PRIVATE libdevice.cpp)
