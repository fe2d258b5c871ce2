// NumPy's C API, sharing the one function table that bindings/module.cpp imports.
#pragma once

#include "support/python.h"

#define NPY_NO_DEPRECATED_API NPY_1_7_API_VERSION
#define PY_ARRAY_UNIQUE_SYMBOL cujitNumpyApi
#ifndef CUJIT_IMPORTS_NUMPY
#define NO_IMPORT_ARRAY
#endif
#include <numpy/arrayobject.h>
#include <numpy/arrayscalars.h>
