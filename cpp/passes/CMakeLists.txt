target_sources(_core PRIVATE checks.cpp control_flow.cpp inline_calls.cpp memory_use.cpp
                             parameters.cpp pipeline.cpp rewrite.cpp simplify.cpp slot_uses.cpp)
