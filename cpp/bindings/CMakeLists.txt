target_sources(_core PRIVATE compiler.cpp errors.cpp frontend.cpp module.cpp types.cpp typing.cpp toolchain.cpp)
