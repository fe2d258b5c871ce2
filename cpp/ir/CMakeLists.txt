target_sources(_core PRIVATE builder.cpp effects.cpp fold.cpp ir.cpp printer.cpp)
