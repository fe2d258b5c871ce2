target_sources(_core PRIVATE)
