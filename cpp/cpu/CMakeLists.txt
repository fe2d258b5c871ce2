target_sources(_core PRIVATE block_loops.cpp block_runner.cpp breakpoints.cpp gdb_interface.cpp
  checker.cpp control_flow.cpp cpu_target.cpp
  entry.cpp fiber.cpp grid.cpp jit.cpp kernel.cpp libdevice.cpp optimize.cpp runtime_calls.cpp
  thread_pool.cpp ticks.cpp warp.cpp worker.cpp
  simd/group.cpp simd/phases.cpp simd/plan.cpp simd/private_memory.cpp simd/schedule.cpp
  simd/variation.cpp simd/warp_lanes.cpp simd/widener.cpp)
