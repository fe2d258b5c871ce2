target_sources(
  _core
  PRIVATE addresses.cpp aliases.cpp checks.cpp combine_atomics.cpp control_flow.cpp counted_loop.cpp
          divergence.cpp floats.cpp fold_ranges.cpp inline_calls.cpp layout_choice.cpp lockstep.cpp
          logical_thread.cpp low_bits.cpp memory_facts.cpp memory_use.cpp merge_blocks.cpp
          narrow.cpp overlap_divisions.cpp parameters.cpp patch_loop.cpp pipeline.cpp range.cpp range_analysis.cpp
          rewrite.cpp schedule_loops.cpp simplify.cpp slot_uses.cpp specialize.cpp
          spread_loops.cpp sums.cpp thread_profile.cpp unroll.cpp)
add_subdirectory(ptx)
