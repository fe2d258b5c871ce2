target_sources(_core PRIVATE block_runner.cpp checker.cpp control_flow.cpp cpu_target.cpp
  entry.cpp fiber.cpp grid.cpp jit.cpp kernel.cpp libdevice.cpp optimize.cpp runtime_calls.cpp
  thread_pool.cpp ticks.cpp warp.cpp worker.cpp)
