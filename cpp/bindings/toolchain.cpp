#include "nvvm/toolchain.h"

#include "bindings/bindings.h"

namespace cujit::bindings {
namespace {

py::object decodePath(const std::string& path) {
  return path.empty() ? py::none()
                      : py::reinterpret_steal<py::object>(PyUnicode_DecodeFSDefault(path.c_str()));
}

std::vector<std::string> packageFolders() {
  const py::object encode = py::module_::import("os").attr("fsencode");
  std::vector<std::string> folders;
  // An empty entry is the working directory, which is no place to load a compiler from.
  for (const py::handle entry : py::module_::import("sys").attr("path")) {
    if (py::isinstance<py::str>(entry) && py::len(entry) != 0)
      folders.push_back(encode(entry).cast<std::string>());
  }
  return folders;
}

} // namespace

void bindToolchain(py::module_& module) {
  nvvm::setPackageFolders(packageFolders());
  Py_AtExit(nvvm::finishWarmUp);
  module.def(
      "toolchain_paths",
      [] {
        const nvvm::Toolchain found = nvvm::findToolchain();
        return py::dict(py::arg("libNVVM") = decodePath(found.nvvm),
                        py::arg("libdevice") = decodePath(found.libdevice),
                        py::arg("nvJitLink") = decodePath(found.linker));
      },
      "The files that compile for a GPU, with None for each that was not found.");
}

} // namespace cujit::bindings
