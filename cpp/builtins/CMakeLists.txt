target_sources(_core PRIVATE binding.cpp casts.cpp context.cpp join.cpp memory.cpp registry.cpp
                             value.cpp)
# The families of the registry.
target_sources(_core PRIVATE allocation.cpp arithmetic.cpp atomics.cpp classes.cpp comparisons.cpp
                             indexing.cpp inline_ptx.cpp iteration.cpp numbers.cpp objects.cpp printing.cpp
                             records.cpp threads.cpp tuples.cpp warps.cpp)
target_sources(_core PRIVATE bits.cpp broadcasting.cpp cache_hints.cpp characters.cpp
                             complex_math.cpp flat.cpp halves.cpp libdevice.cpp times.cpp warp_slots.cpp
                             real_math.cpp vectors.cpp views.cpp)
