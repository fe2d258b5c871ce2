target_sources(_core PRIVATE bytecode.cpp code_object.cpp copies.cpp flow.cpp machine.cpp nonlocals.cpp print.cpp
                             translate.cpp)
