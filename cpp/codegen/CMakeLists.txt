target_sources(_core PRIVATE arithmetic.cpp emit.cpp failure_paths.cpp lowering.cpp memory.cpp narrow_floats.cpp
  registers.cpp signature.cpp)
