target_sources(_core PRIVATE assembly.cpp blame.cpp compile.cpp dialect.cpp dialect_metadata.cpp
  dialect_values.cpp emit_ir.cpp floats.cpp frame_table.cpp gpu_target.cpp inline_ptx.cpp link.cpp
  print.cpp stack.cpp synchronization.cpp toolchain.cpp warm_up.cpp)
