target_sources(_core PRIVATE budget.cpp callee.cpp calls.cpp closures.cpp constants.cpp
  foreign_call.cpp frame.cpp fusion.cpp operator_names.cpp program_typer.cpp text_copies.cpp
  walker.cpp)
