target_sources(_core PRIVATE background.cpp cache_entry.cpp disk_cache.cpp launch_model.cpp
                             overload.cpp source.cpp variants.cpp)
