target_sources(_core PRIVATE binding.cpp casts.cpp context.cpp join.cpp memory.cpp registry.cpp
                             value.cpp)
# The families of the registry.
target_sources(_core PRIVATE allocation.cpp arithmetic.cpp atomics.cpp classes.cpp comparisons.cpp
                             indexing.cpp iteration.cpp numbers.cpp objects.cpp printing.cpp
                             records.cpp threads.cpp tuples.cpp warps.cpp)
