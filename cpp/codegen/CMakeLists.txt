target_sources(_core PRIVATE arithmetic.cpp debug_info.cpp debug_scopes.cpp debug_steps.cpp debug_types.cpp
  emit.cpp failure_paths.cpp lowering.cpp memory.cpp narrow_floats.cpp
  registers.cpp signature.cpp)
