target_sources(_core PRIVATE errors.cpp frontend.cpp module.cpp types.cpp typing.cpp toolchain.cpp)
