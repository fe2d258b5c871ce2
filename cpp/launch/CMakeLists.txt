target_sources(_core PRIVATE
  arguments.cpp
  array_copies.cpp
  array_indexing.cpp
  array_types.cpp
  array_views.cpp
  configuration.cpp
  conversion.cpp
  device_array.cpp
  dispatch.cpp
  dlpack.cpp
  foreign_arguments.cpp
  launch.cpp
  launcher.cpp
  loaded_overload.cpp
  raw_kernel.cpp
  streams.cpp
)
