// Each part of the extension module, in the order that module.cpp adds them.
#pragma once

#include "support/python.h"

namespace cujit::bindings {

void translateErrors();
void bindTypes(py::module_& module);
void bindToolchain(py::module_& module);
void bindFrontend(py::module_& module);
void bindTyping(py::module_& module);
void bindCompiler(py::module_& module);
void bindRuntime(py::module_& module);
void bindLaunch(py::module_& module);
void bindLinking(py::module_& module);
void bindInspection(py::module_& module);

} // namespace cujit::bindings
